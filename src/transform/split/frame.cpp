#include "transform/split/frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/build.hpp"

namespace outboard::transform::split {

using namespace ir;

namespace {

/// Beyond any grid, yet within the 32 bits in which a GPU counts.
constexpr std::int64_t far_node = std::int64_t{1} << 30;

std::string name_of(Part part) { return part == Part::owned ? "own" : "window"; }

}  // namespace

std::optional<std::int64_t> known_value(const Expr& index, const analysis::Intervals& known) {
  const auto range = analysis::value_range(index, known);
  return range && range->low == range->high ? std::optional(range->low) : std::nullopt;
}

Frame::Frame(const Program& program, const Distribution& distribution)
    : program_(&program), distribution_(&distribution) {
  for (std::size_t axis = 0; axis < most_grid_axes; ++axis) {
    if (partition().cuts(axis)) axes_.push_back(axis);
  }
}

Brick Frame::whole_grid() const {
  return {{}, {partition().size(0), partition().size(1), partition().size(2)}};
}

const Buffer& Frame::buffer(const Symbol& symbol) const {
  return *std::ranges::find(program_->buffers, symbol, &Buffer::symbol);
}

bool Frame::is_cut(const Symbol& buffer) const { return distribution_->buffers.contains(buffer); }

std::optional<std::size_t> Frame::index_along(const Symbol& buffer, std::size_t axis) const {
  if (!is_cut(buffer)) return std::nullopt;
  const std::vector<int>& axes = distribution_->buffers.at(buffer).grid_axes;
  const auto found = std::ranges::find(axes, static_cast<int>(axis));
  return found != axes.end() ? std::optional<std::size_t>(found - axes.begin()) : std::nullopt;
}

Expr Frame::scalar(std::size_t axis, const std::string& name, Source source,
                   const std::string& variant) {
  const std::string full = fmt::format("{}_{}", name_of_axis(axis), name);
  if (const auto found = by_name_.find(full + variant); found != by_name_.end())
    return found->second;
  sources_.push_back(std::move(source));
  return by_name_.emplace(full + variant, scalars_.emplace_back(full, Type::i64)).first->second;
}

std::vector<Value> Frame::values() const {
  std::vector<Value> values;
  for (const Source& source : sources_) values.push_back(Value::of_integer(source(*this)));
  return values;
}

analysis::Interval Frame::span(std::size_t axis, Part part) const {
  const Brick nodes =
      partition().owned(distribution_->piece).spread(part == Part::window ? margin : Brick());
  const bool has_walls = !partition().wraps(axis);
  return {has_walls && nodes.begin[axis] <= 0 ? -far_node : nodes.begin[axis],
          has_walls && nodes.end[axis] >= partition().size(axis) ? far_node : nodes.end[axis] - 1};
}

Expr Frame::origin(std::size_t axis) {
  const std::int64_t first = partition().stored(distribution_->piece).begin[axis];
  return scalar(axis, "origin", [first](const Frame&) { return first; });
}

Expr Frame::stored(std::size_t axis) {
  const Brick nodes = partition().stored(distribution_->piece);
  return scalar(axis, "stored", [=](const Frame&) { return nodes.end[axis] - nodes.begin[axis]; });
}

std::pair<Expr, Expr> Frame::bounds(std::size_t axis, Part part) {
  const std::int64_t first = partition().stored(distribution_->piece).begin[axis];
  const Expr begin = scalar(axis, name_of(part) + "_begin",
                            [=](const Frame& frame) { return frame.span(axis, part).low - first; });
  return {begin, scalar(axis, name_of(part) + "_end", [=](const Frame& frame) {
            return frame.span(axis, part).high + 1 - first;
          })};
}

Expr Frame::holds(std::size_t axis, const Expr& local, Part part) {
  const auto [begin, end] = bounds(axis, part);
  return at_most(begin, local) && less(local, end);
}

Expr Frame::to_local(std::size_t axis, const Expr& index, Part part, std::int64_t slack) {
  const Expr local = index - origin(axis);
  if (!partition().wraps(axis)) return local;
  const Expr least = bounds(axis, part).first - slack;
  return floor_mod(local - least, partition().size(axis)) + least;
}

Expr Frame::to_global(std::size_t axis, const Expr& local) {
  const Expr index = local + origin(axis);
  if (!partition().wraps(axis)) return index;
  const std::int64_t size = partition().size(axis);
  return select(less(index, 0), index + size, select(less(index, size), index, index - size));
}

Range Frame::clipped(std::size_t axis, const Range& range, std::int64_t shift, Part part) {
  const auto begin = known_value(range.begin + shift, distribution_->known);
  const auto end = known_value(range.end + shift, distribution_->known);
  const bool goes_round =
      partition().wraps(axis) && begin == 0 && end == partition().size(axis) && shift == 0;
  if (partition().wraps(axis) && part == Part::window && !goes_round) allows_window = false;
  if (!begin || !end) {
    const auto [least, most] = bounds(axis, part);
    const Expr first = max(range.begin - origin(axis), least - shift);
    return {range.var.twin(), first, max(min(range.end - origin(axis), most - shift), first)};
  }
  // Bounds that are plain scalars keep the dependence tests quick, and equal ranges equal.
  const std::int64_t offset = partition().stored(distribution_->piece).begin[axis] + shift;
  const auto clip = [=](std::int64_t node) -> Source {
    return [=](const Frame& frame) {
      const auto [low, high] = frame.span(axis, part);
      if (goes_round) return (node == 0 ? low : high + 1) - offset;
      return std::clamp(node, low, high + 1) - offset;
    };
  };
  const std::string variant = fmt::format(" {} {} {} {}", name_of(part), *begin, *end, shift);
  const std::size_t count = scalars_.size();
  const Expr first = scalar(axis, "begin", clip(*begin), variant);
  const Expr last = scalar(axis, "end", clip(std::max(*begin, *end)), variant);
  if (scalars_.size() > count) assumptions_.push_back(at_most(first, last));
  return {range.var.twin(), first, last};
}

}  // namespace outboard::transform::split
