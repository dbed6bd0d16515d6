#include "transform/merge_axes.hpp"

#include <algorithm>

#include "analysis/sums.hpp"
#include "ir/build.hpp"
#include "ir/symbols.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

/// The index that `axis` and the next one are the digits of, if they are.
std::optional<Expr> undivided(const Buffer& buffer, const std::vector<Expr>& indices,
                              std::size_t axis) {
  const auto* remainder = indices[axis + 1].operands_of(OpCode::floor_mod);
  if (remainder == nullptr || !analysis::same_sum((*remainder)[1], buffer.shape[axis + 1]))
    return std::nullopt;
  const analysis::Sum outer = analysis::to_sum(indices[axis]);
  const Expr quotient = floor_div((*remainder)[0], (*remainder)[1]);
  if (outer.coefficient(quotient) != 1) return std::nullopt;
  return to_index(plus(outer, -1, analysis::to_sum(quotient))) * buffer.shape[axis + 1] +
         (*remainder)[0];
}

std::optional<std::size_t> axis_to_merge(const Buffer& buffer, const std::vector<Expr>& indices) {
  const Layout& layout = buffer.layout;
  if (!layout.halo.empty() || layout.ring || layout.alignment != 1) return std::nullopt;
  for (std::size_t axis = 0; axis + 1 < indices.size(); ++axis) {
    if (indices[axis + 1].operands_of(OpCode::floor_mod) == nullptr) continue;
    const std::vector<Expr> steps = strides(buffer);
    if (steps[axis] == steps[axis + 1] * buffer.shape[axis + 1] && undivided(buffer, indices, axis))
      return axis;
  }
  return std::nullopt;
}

Program merged(Program program, const Buffer& old, std::size_t axis) {
  const auto next = static_cast<std::ptrdiff_t>(axis) + 1;
  Buffer buffer = old;
  buffer.layout.strides = strides(old);
  buffer.layout.strides.erase(buffer.layout.strides.begin() + next - 1);
  buffer.shape[axis] = buffer.shape[axis] * buffer.shape[next];
  buffer.shape.erase(buffer.shape.begin() + next);
  for (Buffer& parameter : program.buffers) {
    if (parameter.symbol == old.symbol) parameter = buffer;
  }
  program.body = redirect(program.body, old.symbol, [&](std::vector<Expr> indices) {
    indices[axis] =
        undivided(old, indices, axis).value_or(indices[axis] * old.shape[next] + indices[next]);
    indices.erase(indices.begin() + next);
    return Load{old.symbol, indices};
  });
  program.body = rewrite(program.body, [&](const Stmt& stmt) -> Body {
    const auto* alloc = stmt.as<Alloc>();
    return {alloc != nullptr && alloc->buffer.symbol == old.symbol ? Alloc{buffer} : stmt};
  });
  return program;
}

}  // namespace

Program merge_axes(Program program) {
  while (true) {
    const auto buffers = all_buffers(program);
    std::vector<std::pair<Symbol, std::size_t>> found;
    const auto look_at = [&](const auto& access) {
      const auto axis = axis_to_merge(buffers.at(access.buffer), access.indices);
      if (axis &&
          std::ranges::count(found, access.buffer, &std::pair<Symbol, std::size_t>::first) == 0)
        found.emplace_back(access.buffer, *axis);
    };
    for_each_stmt(program.body, [&](const Stmt& stmt) {
      if (const auto* store = stmt.as<Store>()) look_at(*store);
      for_each_node(expressions(stmt), [&](const Expr& node) {
        if (const auto* read = node.as<Load>()) look_at(*read);
      });
    });
    if (found.empty()) return program;
    for (const auto& [symbol, axis] : found)
      program = merged(std::move(program), buffers.at(symbol), axis);
  }
}

}  // namespace outboard::transform
