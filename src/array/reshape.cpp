#include <algorithm>

#include "array/facts.hpp"
#include "array/trace.hpp"
#include "ir/build.hpp"
#include "support/error.hpp"

namespace outboard::array {
namespace {

using ir::Expr;

/// The sizes, with a -1 worked out and the count checked.
Shape completed(const Array& array, const std::vector<Array>& sizes) {
  Shape shape;
  std::optional<std::size_t> unknown;
  Expr rest = 1;
  for (const Array& given : sizes) {
    const Expr& size = shape.emplace_back(index_of(given));
    if (holds(less(size, 0))) {
      if (unknown) fail(Error::Kind::value, {}, "only one size can be left unknown.");
      unknown = shape.size() - 1;
    } else {
      check(at_most(0, size), Error::Kind::unsupported, "a size of -1 must be a constant.");
      rest = rest * size;
    }
  }
  const Expr count = element_count(shape_of(array));
  std::vector<Expr> values{count};
  const std::string message =
      "{} elements do not fit the shape " + shape_pattern(shape, values) + ".";
  if (!unknown) {
    check(equal(rest, count), Error::Kind::value, message, values);
    return shape;
  }
  // Cancelling keeps the unknown size a product of old ones, where it is.
  Shape above = shape_of(array);
  Expr below = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto same = axis == unknown ? above.end() : std::ranges::find(above, shape[axis]);
    if (same != above.end()) {
      above.erase(same);
    } else if (axis != unknown) {
      below = below * shape[axis];
    }
  }
  check(less(0, rest) && equal(floor_mod(element_count(above), below), 0), Error::Kind::value,
        message, values);
  shape[*unknown] = floor_div(element_count(above), below);
  return shape;
}

/// Neighbouring axes of the old shape that hold the same elements as some of the new.
struct Group {
  std::vector<std::size_t> from;
  std::vector<std::size_t> to;
};

std::vector<std::size_t> long_axes(const Shape& shape) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != Expr(1)) axes.push_back(axis);
  }
  return axes;
}

/// Axes at either end that keep their sizes are groups of their own. With `finely`, so is whatever
/// else the sizes in this call allow.
std::vector<Group> groups_of(const Shape& from, const Shape& to, bool finely) {
  Group middle{long_axes(from), long_axes(to)};
  auto& [old_axes, new_axes] = middle;
  std::vector<Group> groups;
  const auto both_remain = [&] { return !middle.from.empty() && !middle.to.empty(); };
  while (both_remain() && from[old_axes.back()] == to[new_axes.back()]) {
    groups.push_back({{old_axes.back()}, {new_axes.back()}});
    old_axes.pop_back();
    new_axes.pop_back();
  }
  for (std::ptrdiff_t i = 1, j = 1; i <= std::ssize(old_axes) && j <= std::ssize(new_axes);) {
    Expr before = 1;
    Expr after = 1;
    for (const std::size_t axis : std::span(old_axes).first(i)) before = before * from[axis];
    for (const std::size_t axis : std::span(new_axes).first(j)) after = after * to[axis];
    if (before == after || (finely && holds(equal(before, after)))) {
      groups.push_back(
          {{old_axes.begin(), old_axes.begin() + i}, {new_axes.begin(), new_axes.begin() + j}});
      old_axes.erase(old_axes.begin(), old_axes.begin() + i);
      new_axes.erase(new_axes.begin(), new_axes.begin() + j);
      i = j = 1;
    } else if (!finely) {
      break;
    } else {
      ++(holds(less(before, after)) ? i : j);
    }
  }
  groups.push_back(std::move(middle));
  return groups;
}

/// Whether the old axes of each group step evenly through memory.
bool can_view(const Array& array, const std::vector<Group>& groups) {
  const Shape& shape = shape_of(array);
  return std::ranges::all_of(array.value()->homes, [&](const Home& home) {
    const std::vector<Expr> steps = addressing(home, shape.size()).strides;
    return std::ranges::all_of(groups, [&](const Group& group) {
      std::optional<Expr> next;
      for (auto axis = group.from.rbegin(); axis != group.from.rend(); ++axis) {
        const Expr span = steps[*axis] * shape[*axis];
        const bool follows = !next || steps[*axis] == *next || holds(equal(steps[*axis], *next));
        if (!follows && !holds(equal(shape[*axis], 1))) return false;
        if (follows && (next || group.from.size() == 1 || !holds(equal(shape[*axis], 1))))
          next = span;
      }
      return true;
    });
  });
}

Array regrouped(const Array& array, const Shape& shape, const std::vector<Group>& groups) {
  const Shape& from = shape_of(array);
  return view(array, shape, [&](const Place& place) {
    Place source(from.size(), 0);
    for (const Group& group : groups) {
      Expr flat = 0;
      for (const std::size_t axis : group.to) flat = flat * shape[axis] + place[axis];
      for (auto axis = group.from.rbegin(); axis != group.from.rend(); ++axis) {
        source[*axis] = axis + 1 == group.from.rend() ? flat : floor_mod(flat, from[*axis]);
        flat = floor_div(flat, from[*axis]);
      }
    }
    return source;
  });
}

std::optional<Array> as_view(const Array& array, const Shape& shape) {
  for (const bool finely : {false, true}) {
    const std::vector<Group> groups = groups_of(shape_of(array), shape, finely);
    if (can_view(array, groups)) return regrouped(array, shape, groups);
    if (holds(equal(element_count(shape), 0))) return regrouped(array, shape, groups);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Array> reshape_view(const Array& array, const std::vector<Array>& shape) {
  std::optional<Array> result;
  perform("reshape", [&] { result = as_view(array, completed(array, shape)); });
  return result;
}

}  // namespace outboard::array

namespace outboard {

using namespace array;

Array reshape(const Array& array, const std::vector<Array>& shape) {
  return operation("reshape", [&] {
    const Shape sizes = completed(array, shape);
    if (auto same = as_view(array, sizes)) return *same;
    const Array copy = generate(shape_of(array), array.dtype(),
                                [&](const Place& place) { return element(array, place); });
    return regrouped(copy, sizes, groups_of(shape_of(array), sizes, false));
  });
}

Array broadcast_to(const Array& array, const std::vector<Array>& shape) {
  return operation("broadcast_to", [&] {
    const Shape sizes = shape_from(shape);
    const Shape& from = shape_of(array);
    std::vector<ir::Expr> values;
    std::string message = "the shape " + shape_pattern(from, values);
    message += " does not broadcast to " + shape_pattern(sizes, values) + ".";
    check(ir::boolean(from.size() <= sizes.size()), Error::Kind::value, message, values);
    const std::size_t added = sizes.size() - from.size();
    Place steps;
    for (const ir::Expr& size : from) {
      const ir::Expr same = equal(size, sizes[added + steps.size()]);
      const bool is_same = holds(same);
      if (!is_same) check(same || equal(size, 1), Error::Kind::value, message, values);
      steps.push_back(is_same ? 1 : holds(equal(size, 1)) ? 0 : select(same, 1, 0));
    }
    return read_only(view(array, sizes, [&](const Place& place) {
      Place source;
      for (const ir::Expr& step : steps) source.push_back(step * place[added + source.size()]);
      return source;
    }));
  });
}

Array astype(const Array& array, DType dtype) {
  return operation("astype", [&] {
    const Formula converted = [&](const Place& place) {
      return convert(element(array, place), dtype);
    };
    if (is_scalar(array)) return scalar(converted({}), dtype);
    Array result = allocate(shape_of(array), dtype, order_of(array));
    store(result, converted);
    return result;
  });
}

}  // namespace outboard
