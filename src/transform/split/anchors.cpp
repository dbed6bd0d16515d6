#include "transform/split/anchors.hpp"

#include <algorithm>

#include "analysis/sums.hpp"
#include "ir/build.hpp"

namespace outboard::transform::split {

using namespace ir;
using analysis::Interval;
using analysis::Intervals;

namespace {

/// Clamps and mirrors are taken apart first, since their parts may each be a shift of the node.
std::optional<Interval> distance(const Expr& index, const Expr& node, const Intervals& bounds) {
  const Expr apart = difference(index, node);
  const auto [base, offset] = split_offset(index);
  const auto* applied = base.as<Op>();
  if (apart.as_integer() || applied == nullptr) return analysis::value_range(apart, bounds);
  const OpCode code = applied->code;
  if (code != OpCode::min && code != OpCode::max && code != OpCode::abs && code != OpCode::select)
    return analysis::value_range(apart, bounds);
  const std::vector<Expr>& in = applied->operands;
  const auto a = distance(in.back() + offset, node, bounds);
  const auto b =
      distance((code == OpCode::abs ? 0 - in[0] : in[in.size() - 2]) + offset, node, bounds);
  if (!a || !b) return std::nullopt;
  const auto [least_low, most_low] = std::minmax(a->low, b->low);
  const auto [least_high, most_high] = std::minmax(a->high, b->high);
  if (code == OpCode::select) return Interval{least_low, most_high};
  return code == OpCode::min ? Interval{least_low, least_high} : Interval{most_low, most_high};
}

void enter_reductions(Anchors& anchors, const Expr& expr) {
  for_each_node(expr, [&](const Expr& node) {
    if (const auto* reduction = node.as<Reduce>()) anchors.enter(reduction->range);
  });
}

}  // namespace

void Anchors::enter(const Range& range) {
  variables.insert(range.var);
  const auto begin = analysis::value_range(range.begin, bounds);
  const auto end = analysis::value_range(range.end, bounds);
  if (begin && end) bounds[range.var] = {begin->low, std::max(end->high - 1, begin->low)};
}

Range Anchors::follow(Frame& frame, std::size_t axis, const Range& range, std::int64_t shift,
                      Part part) {
  Range local = frame.clipped(axis, range, shift, part);
  along[axis] = {range.var + shift, local.var + shift};
  if (const auto known = bounds.find(range.var); known != bounds.end()) {
    over.begin[axis] = known->second.low + shift;
    over.end[axis] = known->second.high + shift + 1;
  }
  return local;
}

Expr difference(const Expr& a, const Expr& b) {
  return analysis::to_index(analysis::difference(a, b));
}

std::optional<Interval> offsets_from(const Frame& frame, std::size_t axis, const Expr& node,
                                     const Expr& index, Intervals bounds) {
  const Partition& partition = frame.partition();
  // Were the node far outside the grid, so would be the reads at it.
  constexpr std::int64_t outside = 8;
  bool is_related = false;
  for (const auto& term : analysis::to_sum(node).terms) {
    bounds.emplace(term.first, Interval{-outside, partition.size(axis) + outside});
    for_each_node(index, [&](const Expr& part) { is_related |= part == term.first; });
  }
  // An index that only happens to be near, as when a wall copies the row beside it, could be
  // fetched.
  const std::int64_t limit =
      is_related ? partition.ghosts(axis) : std::min(outside, partition.thinnest(axis));
  const auto offsets = distance(index, node, bounds);
  return offsets && -limit <= offsets->low && offsets->high <= limit ? offsets : std::nullopt;
}

std::vector<Expr> indices_along(const Frame& frame, std::size_t axis, const Expr& expr) {
  std::vector<Expr> indices;
  for_each_node(expr, [&](const Expr& node) {
    const auto* read = node.as<Load>();
    const auto place = read != nullptr ? frame.index_along(read->buffer, axis) : std::nullopt;
    if (place && std::ranges::count(indices, read->indices[*place]) == 0)
      indices.push_back(read->indices[*place]);
  });
  return indices;
}

Axes foreign_axes(const Frame& frame, const Anchors& anchors, const Expr& expr) {
  Axes foreign;
  if (!expr.node().reads_memory) return foreign;
  Anchors inner = anchors;
  enter_reductions(inner, expr);
  for (const std::size_t axis : frame.axes()) {
    const auto& anchor = anchors.along[axis];
    foreign[axis] = std::ranges::any_of(indices_along(frame, axis, expr), [&](const Expr& index) {
      return !anchor || !offsets_from(frame, axis, anchor->node, index, inner.bounds);
    });
  }
  return foreign;
}

std::pair<Load, Touch> in_piece(Frame& frame, const Anchors& anchors, Load element) {
  Touch touch{element.buffer, {}};
  const Expr& first = element.indices[0];
  if (frame.distribution().buffers.at(element.buffer).grid_axes[0] < 0 &&
      !first.node().reads_memory && !mentions(first, anchors.variables)) {
    touch.level = first;
  }
  for (const std::size_t axis : frame.axes()) {
    const auto place = frame.index_along(element.buffer, axis);
    if (!place) continue;
    const Anchor& anchor = anchors.along[axis].value();
    Expr& index = element.indices[*place];
    const auto [low, high] = offsets_from(frame, axis, anchor.node, index, anchors.bounds).value();
    touch.reach.begin[axis] = std::min<std::int64_t>(low, 0);
    touch.reach.end[axis] = std::max<std::int64_t>(high, 0) + 1;
    index = anchor.local + difference(index, anchor.node);
    const std::int64_t zeros = halo(frame.buffer(element.buffer), *place);
    if (anchor.may_be_foreign) index = clamp(index, -zeros, frame.stored(axis) + (zeros - 1));
  }
  return {element, touch};
}

Expr in_piece(Frame& frame, Anchors anchors, const Expr& expr, std::vector<Touch>& reads) {
  enter_reductions(anchors, expr);
  return rewrite(expr, [&](const Expr& node) {
    const auto* read = node.as<Load>();
    if (read == nullptr || !frame.is_cut(read->buffer)) return node;
    const auto [element, touch] = in_piece(frame, anchors, *read);
    const auto is_same = [&, &use = touch](const Touch& other) {
      return other.buffer == use.buffer && other.level == use.level;
    };
    const auto covers = [&, &use = touch](const Touch& other) {
      return is_same(other) && other.reach.contains(use.reach);
    };
    if (std::ranges::none_of(reads, covers)) {
      std::erase_if(reads, [&, &use = touch](const Touch& other) {
        return is_same(other) && use.reach.contains(other.reach);
      });
      reads.push_back(touch);
    }
    return load(element.buffer, element.indices);
  });
}

}  // namespace outboard::transform::split
