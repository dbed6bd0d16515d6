#include "pde/edges.hpp"

#include <limits>

#include "ir/traverse.hpp"
#include "pde/levels.hpp"
#include "support/error.hpp"

namespace outboard::pde::detail {
namespace {

using analysis::Interval;
using analysis::Intervals;

/// Bounds on an index. What comes from data may be anything that its type allows.
std::optional<Interval> range_of(const ir::Expr& index, Intervals& known) {
  if (const auto [base, offset] = ir::split_offset(index); known.contains(base)) {
    return Interval{known.at(base).low + offset, known.at(base).high + offset};
  }
  ir::for_each_node(index, [&](const ir::Expr& node) {
    if (node.type() != ir::Type::i64 || known.contains(node)) return;
    if (const auto* in = node.operands_of(ir::OpCode::cast)) {
      const std::int64_t limit = is_real(in->front().type())
                                     ? 2 * static_cast<std::int64_t>(max_index)
                                     : std::int64_t{1} << 31;
      known[node] = {-limit, limit};
    } else if (const auto* choice = node.operands_of(ir::OpCode::select)) {
      const auto a = analysis::value_range((*choice)[1], known);
      const auto b = analysis::value_range((*choice)[2], known);
      if (a && b) known[node] = {std::min(a->low, b->low), std::max(a->high, b->high)};
    } else if (const auto* division = node.operands_of(ir::OpCode::floor_mod)) {
      const auto by = analysis::value_range(division->back(), known);
      if (!by || by->low > 0 || by->low == std::numeric_limits<std::int64_t>::min()) return;
      known[node] = {by->low, std::max<std::int64_t>(by->high, 0)};
    }
  });
  return analysis::value_range(index, known);
}

ir::Expr wrapped(const ir::Expr& index, const std::optional<Interval>& range, const ir::Expr& size,
                 std::int64_t count) {
  if (!range || range->low < -count || range->high >= 2 * count) return ir::floor_mod(index, size);
  ir::Expr result = index;
  if (range->high >= count) result = ir::select(ir::less(index, size), index, index - size);
  return range->low < 0 ? ir::select(ir::less(index, 0), index + size, result) : result;
}

/// Whether a node's new value could be read as another node's old one.
bool reads_its_neighbours(const Sweep& sweep, const Field& target) {
  const std::vector<ir::Expr>& written = sweep.store.indices;
  bool found = false;
  ir::for_each_node(sweep.store.value, [&](const ir::Expr& node) {
    const auto* read = node.as<ir::Load>();
    if (read == nullptr || read->buffer != sweep.store.buffer) return;
    const int first = is_temporal(target.axes[0]) ? 1 : 0;
    if (const auto apart = (read->indices[0] - written[0]).as_integer(); apart && first == 1) {
      if ((target.is_ring ? *apart % target.shape[0] : *apart) != 0) return;
    }
    found |= !std::equal(written.begin() + first, written.end(), read->indices.begin() + first);
  });
  return found;
}

/// How far loads reach each way from a variable, along an axis that is periodic or lacks a halo.
struct Reach {
  std::int64_t below = 0;
  std::int64_t above = 0;
  ir::Expr size = 0;
  std::int64_t count = 0;
};

Reach reach_of(const Sweep& sweep, const ir::Symbol& var, const Parameters& parameters) {
  Reach reach;
  ir::for_each_node(sweep.store.value, [&](const ir::Expr& node) {
    const auto* read = node.as<ir::Load>();
    const FieldPointer field = read != nullptr ? parameters.field(read->buffer) : nullptr;
    for (std::size_t i = 0; field && i < field->axes.size(); ++i) {
      const auto [base, offset] = ir::split_offset(read->indices[i]);
      const Axis& axis = field->axes[i];
      // The ends of a row are left to `peel_edges`, which takes them while the row is in the cache.
      const bool has_seam =
          parameters.grid()->wraps(axis) ||
          (parameters.is_dense() && is_spatial(axis) && var != sweep.ranges.back().var);
      if (base != ir::Expr(var) || !has_seam || parameters.wraps_among_pieces(axis)) continue;
      reach = {std::max(reach.below, -offset), std::max(reach.above, offset),
               parameters.size(read->buffer, i), field->shape[i]};
    }
  });
  return reach;
}

Sweep narrowed(Sweep sweep, std::size_t axis, const Span& to) {
  ir::Range& range = sweep.ranges[axis];
  Span span{range.begin, range.end, sweep.bounds.at(range.var)};
  span.intersect(to);
  range = {range.var, span.begin, span.end};
  sweep.bounds[range.var] = span.numbers;
  return sweep;
}

}  // namespace

ir::Expr kept_inside(const ir::Expr& value, const Intervals& bounds, const Parameters& parameters,
                     const ir::Symbol& time, const Location& where) {
  Intervals known = bounds;
  known[time] = {-max_step, max_step};
  return ir::rewrite(value, [&](const ir::Expr& node) {
    const auto* read = node.as<ir::Load>();
    const FieldPointer field = read != nullptr ? parameters.field(read->buffer) : nullptr;
    if (!field) return node;
    std::vector<ir::Expr> indices = read->indices;
    ir::Expr inside = ir::boolean(true);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const Axis& axis = field->axes[i];
      if (is_level(axis, indices[i], bounds, time)) continue;
      const auto range = range_of(indices[i], known);
      if (!range && !ir::mentions(indices[i], {time})) {
        fail(Error::Kind::index, where, "{}: its index along {} overflows 64 bits.", field->title(),
             name_of(axis));
      }
      const ir::Expr& size = parameters.size(read->buffer, i);
      if (parameters.wraps_among_pieces(axis)) continue;
      if (parameters.grid()->wraps(axis)) {
        indices[i] = wrapped(indices[i], range, size, field->shape[i]);
        continue;
      }
      const std::int64_t halo = parameters.is_dense() ? 0 : field->halo()[i];
      if (range && range->low >= -halo && range->high < field->shape[i] + halo) continue;
      // Reading a short field at a plain index is a mistake rather than a stencil's reach.
      const bool is_plain = indices[i].as<ir::Var>() != nullptr || indices[i].as_integer();
      if (!is_spatial(axis) && (is_plain || axis == Axis::point || field->shape[i] == 0)) {
        fail(Error::Kind::index, where,
             "{} has only {} elements along {}, fewer than the equation reads.", field->title(),
             field->shape[i], name_of(axis));
      }
      const ir::Expr index = indices[i];
      if (!range || range->high >= field->shape[i]) {
        inside = inside && ir::less(index, size);
        indices[i] = ir::min(indices[i], size - 1);
      }
      if (!range || range->low < 0) {
        inside = inside && ir::at_most(0, index);
        indices[i] = ir::max(indices[i], 0);
      }
    }
    return ir::select(inside, ir::load(read->buffer, indices), ir::number(0, node.type()));
  });
}

std::vector<Sweep> split_at_seams(const Sweep& sweep, const Parameters& parameters) {
  if ((std::ranges::count(parameters.grid()->periodic, true) == 0 && !parameters.is_dense()) ||
      reads_its_neighbours(sweep, *parameters.field(sweep.store.buffer))) {
    return {sweep};
  }
  std::vector<Sweep> parts{sweep};
  // The last axis comes first, so that the other edges keep whole rows that need no wrapping.
  for (std::size_t axis = sweep.ranges.size(); axis-- > 0;) {
    const auto [below, above, size, count] = reach_of(sweep, sweep.ranges[axis].var, parameters);
    if (below + above == 0 || below + above >= count) continue;
    const Sweep rest = parts[0];
    const ir::Range& range = rest.ranges[axis];
    const auto [low, high] = rest.bounds.at(range.var);
    parts[0] = narrowed(rest, axis, {below, size - above, {below, count - above - 1}});
    if (low < below) parts.push_back(narrowed(rest, axis, {range.begin, below, {low, below - 1}}));
    if (high >= count - above) {
      parts.push_back(narrowed(rest, axis, {size - above, range.end, {count - above, high}}));
    }
  }
  return parts;
}

}  // namespace outboard::pde::detail
