#include "transform/interchange.hpp"

#include "ir/sites.hpp"
#include "transform/permutable.hpp"

namespace outboard::transform {

using namespace ir;

Outcome<Program> interchange(const Program& program, const Symbol& outer) {
  const std::vector<For> loops = perfect_nest(find_loop(program, outer));
  if (loops.size() < 2) return refuse("loop {} does not hold just one loop", outer.name());
  if (auto refusal = check_permutable(program, std::span(loops).first(2))) return *refusal;
  std::vector<For> swapped{loops[1], loops[0]};
  // The inner loop was independent only within one iteration of the outer.
  if (!is_independent(loops[0].kind)) swapped[0].kind = LoopKind::serial;
  return replace_loop(program, outer, nest(swapped, loops[1].body));
}

}  // namespace outboard::transform
