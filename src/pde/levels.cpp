#include "pde/levels.hpp"

#include "ir/build.hpp"
#include "ir/traverse.hpp"

namespace outboard::pde::detail {
namespace {

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

}  // namespace

bool is_uniform(const ir::Expr& index, const analysis::Intervals& bounds) {
  bool uniform = true;
  ir::for_each_node(index, [&](const ir::Expr& node) { uniform &= !bounds.contains(node); });
  return uniform;
}

bool is_level(const Axis& axis, const ir::Expr& index, const analysis::Intervals& bounds,
              const ir::Symbol& time) {
  return is_temporal(axis) ||
         (!is_spatial(axis) && ir::mentions(index, {time}) && is_uniform(index, bounds));
}

std::int64_t LevelUse::at(std::int64_t step) const {
  return floor_quotient(step + lead, factor) + offset;
}

analysis::Interval LevelUse::steps_among(std::int64_t first, std::int64_t last) const {
  return {-floor_quotient(-first, every) * every, floor_quotient(last, every) * every};
}

std::optional<LevelUse> level_use(const FieldPointer& field, std::size_t axis,
                                  const ir::Expr& index, const ir::Symbol& time) {
  const auto [base, offset] = ir::split_offset(index);
  if (base == ir::Expr(time)) return LevelUse{field, axis, offset};
  const auto* division = base.operands_of(ir::OpCode::floor_div);
  if (division == nullptr || division->back().as_integer().value_or(0) < 1) return std::nullopt;
  const auto [step, lead] = ir::split_offset(division->front());
  if (step != ir::Expr(time)) return std::nullopt;
  return LevelUse{field, axis, offset, lead, *division->back().as_integer()};
}

}  // namespace outboard::pde::detail
