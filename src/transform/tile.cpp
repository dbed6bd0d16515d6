#include "transform/tile.hpp"

#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "transform/permutable.hpp"

namespace outboard::transform {

using namespace ir;

Outcome<Tiled> tile(const Program& program, const Symbol& outer,
                    const std::vector<std::optional<Expr>>& sizes) {
  std::vector<For> band = perfect_nest(find_loop(program, outer));
  if (sizes.empty() || band.size() < sizes.size()) {
    return refuse("loop {} does not start a perfect nest of {} loops", outer.name(), sizes.size());
  }
  band.erase(band.begin() + std::ssize(sizes), band.end());
  if (auto refusal = check_permutable(program, band)) return *refusal;

  std::vector<For> tiles;
  std::vector<Symbol> tile_loops;
  bool independent = true;
  for (std::size_t axis = 0; axis < band.size(); ++axis) {
    independent &= is_independent(band[axis].kind);
    if (!sizes[axis]) continue;
    const Expr& size = *sizes[axis];
    auto& [var, begin, end] = band[axis].range;
    if (band[axis].step != 1 || size.as_integer().value_or(1) < 1) {
      return refuse("loop {} needs a step of 1 and a positive tile size", var.name());
    }
    const Symbol number = tile_loops.emplace_back(var.name() + "_tile", Type::i64);
    const bool from_zero = begin == Expr(0);
    tiles.push_back({{number, from_zero ? begin : floor_div(begin, size), ceil_div(end, size)},
                     {},
                     independent ? LoopKind::parallel : LoopKind::serial});
    begin = from_zero ? number * size : max(begin, number * size);
    end = min(end, number * size + size);
  }
  return Tiled{replace_loop(program, outer, nest(tiles, nest(band, band.back().body))), tile_loops};
}

}  // namespace outboard::transform
