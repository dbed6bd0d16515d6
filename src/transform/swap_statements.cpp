#include "transform/swap_statements.hpp"

#include "analysis/dependences.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {

using namespace ir;

Outcome<Program> swap_statements(const Program& program, const Stmt& first) {
  const std::optional<Stmt> second = find_next(program, first);
  if (!second) return refuse("no statement follows");
  const analysis::Effects early = analysis::effects({first});
  const analysis::Effects late = analysis::effects({*second});
  const bool declares = first.as<Let>() != nullptr || first.as<Alloc>() != nullptr;
  if (declares || early.ordered || late.ordered || early.may_fail || late.may_fail) {
    return refuse("the statements must stay in order");
  }
  const Stmt both = Block{{first, *second}};
  const analysis::Dependences dependences(replace_pair(program, first, {both}), both);
  if (const auto conflict = dependences.find(early.accesses, late.accesses, boolean(true))) {
    return refuse("the statements cannot be swapped: {}", *conflict);
  }
  return replace_pair(program, first, {*second, first});
}

}  // namespace outboard::transform
