#include <algorithm>

#include "array/facts.hpp"
#include "array/trace.hpp"
#include "ir/build.hpp"
#include "support/error.hpp"

namespace outboard::array {
namespace {

using ir::Expr;
using ir::OpCode;
using ir::Type;

constexpr const char* out_of_bounds = "index {} is out of bounds for axis {} with size {}.";

bool is_mask(const Array& index) { return index.dtype() == DType::boolean; }

Expr wrapped(const Expr& index, const Expr& size) {
  return select(less(index, 0), index + size, index);
}

Expr position(const Array& given, const Expr& size, int axis) {
  const Expr index = index_of(given);
  const auto demand = [&](const Expr& condition) {
    check(condition, Error::Kind::index, out_of_bounds, {index, axis, size});
  };
  if (holds(at_most(0, index))) {
    demand(less(index, size));
    return index;
  }
  demand(at_most(0, index + size) && less(index, size));
  return holds(less(index, 0)) ? index + size : wrapped(index, size);
}

Expr at_least(const Expr& value, const Expr& low) {
  return holds(at_most(low, value)) ? value : holds(at_most(value, low)) ? low : max(value, low);
}

Expr no_more_than(const Expr& value, const Expr& high) {
  return holds(at_most(value, high))   ? value
         : holds(at_most(high, value)) ? high
                                       : min(value, high);
}

struct Run {
  Expr start;
  Expr step;
  Expr count;
};

Run run_of(const Slice& slice, const Expr& size) {
  const Expr step = slice.step ? index_of(*slice.step) : 1;
  check(unequal(step, 0), Error::Kind::value, "a slice's step cannot be zero.");
  const auto going = [&](bool up) {
    const Expr low = up ? 0 : -1;
    const Expr high = size + low;
    const auto bound = [&](const Slice::Bound& given, const Expr& absent) {
      if (!given) return absent;
      const Expr index = index_of(*given);
      if (holds(at_most(0, index))) return no_more_than(index, high);
      if (holds(less(index, 0))) return at_least(simplify(index + size), low);
      return select(less(index, 0), max(index + size, low), min(index, high));
    };
    const Expr start = bound(slice.start, up ? low : high);
    const Expr stop = bound(slice.stop, up ? high : low);
    const Expr distance = at_least(simplify(up ? stop - start : start - stop), 0);
    return Run{start, step, ceil_div(distance, up ? step : simplify(-step))};
  };
  if (holds(less(0, step))) return going(true);
  if (holds(less(step, 0))) return going(false);
  const Run up = going(true);
  const Run down = going(false);
  return {select(less(0, step), up.start, down.start), step,
          select(less(0, step), up.count, down.count)};
}

void check_bounds(const Array& indices, const Expr& size, int axis) {
  const auto over_all = [&](OpCode code, const std::function<Expr(const Expr&)>& measure) {
    std::vector<ir::Range> ranges;
    Place place;
    for (const Expr& length : shape_of(indices))
      place.emplace_back(ranges.emplace_back(ir::Range{{"i", Type::i64}, 0, length}).var);
    Expr result = measure(ir::convert(element(indices, place).real, Type::i64));
    while (!ranges.empty()) {
      result = reduce(code, ranges.back(), result);
      ranges.pop_back();
    }
    return result;
  };
  Trace& trace = Trace::current();
  const Expr reach =
      trace.let(over_all(OpCode::max, [](auto& i) { return max(i, -1 - i); }), "reach");
  only_if(at_most(size, reach), [&] {
    const Expr highest = trace.let(over_all(OpCode::max, std::identity()));
    check(ir::boolean(false), Error::Kind::index, out_of_bounds,
          {select(equal(highest, reach), reach, -1 - reach), axis, size});
  });
}

/// Basic indices applied, and the arrays that index what they left whole.
struct Selected {
  Array base;
  struct Advanced {
    Array index;
    int axis;      ///< The first that it covers in `base`.
    int original;  ///< The same in the array, for messages.
  };
  std::vector<Advanced> advanced{};
  bool are_adjacent = true;
  bool is_element = false;
};

int axes_taken(const Index& index) {
  const auto* array = std::get_if<Array>(&index);
  if (array == nullptr) return std::holds_alternative<Slice>(index) ? 1 : 0;
  if (!is_mask(*array) && !is_integer(type_of(array->dtype()))) {
    fail(Error::Kind::index, {}, "an index must be an integer or a boolean, not {}.",
         name_of(array->dtype()));
  }
  if (is_mask(*array) && array->ndim() == 0) {
    fail(Error::Kind::unsupported, {},
         "a single boolean is not supported as an index.\nUse an if statement.");
  }
  return is_mask(*array) ? array->ndim() : 1;
}

Selected select_basic(const Array& array, std::vector<Index> indices) {
  const Shape& shape = shape_of(array);
  int taken = 0;
  for (const Index& index : indices) taken += axes_taken(index);
  if (taken > array.ndim()) {
    fail(Error::Kind::index, {}, "too many indices: the array has {} axes, but {} were indexed.",
         array.ndim(), taken);
  }
  const auto ellipses =
      std::ranges::count_if(indices, [](auto& i) { return std::holds_alternative<Ellipsis>(i); });
  if (ellipses > 1) fail(Error::Kind::index, {}, "an index can have only one ellipsis.");
  if (ellipses == 0) indices.emplace_back(ellipsis);
  const bool has_arrays = std::ranges::any_of(indices, [](const Index& index) {
    return std::holds_alternative<Array>(index) && std::get<Array>(index).ndim() > 0;
  });

  Selected result{array};
  Shape sizes;
  Place general;
  const auto add_axis = [&](const Run& run) {
    general.push_back(run.start + run.step * axis_variable(sizes.size()));
    sizes.push_back(run.count);
  };
  const auto keep_axes = [&](int count) {
    while (count-- > 0) add_axis({0, 1, shape[general.size()]});
  };
  std::optional<std::size_t> last_advanced;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const int axis = static_cast<int>(general.size());
    if (const auto* slice = std::get_if<Slice>(&indices[i])) {
      add_axis(run_of(*slice, shape[axis]));
    } else if (const auto* index = std::get_if<Array>(&indices[i]);
               index != nullptr && has_arrays) {
      result.are_adjacent &= !last_advanced || *last_advanced + 1 == i;
      last_advanced = i;
      result.advanced.push_back({*index, static_cast<int>(sizes.size()), axis});
      keep_axes(axes_taken(indices[i]));
    } else if (index != nullptr) {
      general.push_back(position(*index, shape[axis], axis));
    } else if (std::holds_alternative<NewAxis>(indices[i])) {
      sizes.emplace_back(1);
    } else {
      keep_axes(array.ndim() - taken);
    }
  }
  result.is_element = sizes.empty() && ellipses == 0;
  result.base =
      view(array, sizes, [&](const Place& place) { return indices_at(general, place, 0); });
  return result;
}

void check_mask(const Selected::Advanced& mask, const Shape& shape) {
  for (int i = 0; i < mask.index.ndim(); ++i) {
    const Expr& size = shape_of(mask.index)[i];
    check(equal(size, shape[mask.axis + i]), Error::Kind::index,
          "a mask of size {} does not match axis {} of the array, which has size {}.",
          {size, mask.original + i, shape[mask.axis + i]});
  }
}

/// Selecting twice with one mask gives one length, and so arrays that are known to match.
std::vector<Array> places_in(const Array& mask) {
  Trace& trace = Trace::current();
  const Value& value = *mask.value();
  if (!trace.is_function() || value.homes.size() > 1) return nonzero(mask);
  Trace::Selected key{trace.region(), element(mask, general_place(value.shape)).real, value.shape,
                      value.homes[0].storage->version};
  auto found = std::ranges::find_if(trace.selected, [&](const Trace::Selected& other) {
    return other.region == key.region && other.element == key.element && other.shape == key.shape &&
           other.version == key.version;
  });
  if (found == trace.selected.end()) {
    for (const Array& places : nonzero(mask)) key.places.push_back(places.value());
    found = trace.selected.insert(found, std::move(key));
  }
  return {found->places.begin(), found->places.end()};
}

/// The shape that advanced indices select, and the place in the base of each of its elements.
std::pair<Shape, std::function<Place(const Place&)>> gathering(const Selected& selected) {
  const Shape& base = shape_of(selected.base);
  struct Picker {
    Array index;
    int axis;
    bool wraps;
  };
  std::vector<Picker> pickers;
  for (const auto& advanced : selected.advanced) {
    const auto& [index, axis, original] = advanced;
    if (is_mask(index)) {
      check_mask(advanced, base);
      int next = axis;
      for (const Array& places : places_in(index)) pickers.push_back({places, next++, false});
    } else if (index.ndim() == 0) {
      pickers.push_back({integer(position(index, base[axis], original)), axis, false});
    } else {
      check_bounds(index, base[axis], original);
      pickers.push_back({index, axis, is_signed(type_of(index.dtype()))});
    }
  }
  std::vector<Shape> shapes;
  for (const Picker& picker : pickers) shapes.push_back(shape_of(picker.index));
  const Shape common = broadcast_shapes(shapes, Error::Kind::index);
  std::vector<std::optional<Formula>> picks(base.size());
  std::vector<bool> wraps(base.size());
  for (const Picker& picker : pickers) {
    picks[picker.axis] = broadcast(picker.index, common);
    wraps[picker.axis] = picker.wraps;
  }
  Shape shape;
  for (std::size_t axis = 0; axis < base.size(); ++axis) {
    if (!picks[axis]) shape.push_back(base[axis]);
  }
  const std::ptrdiff_t first = selected.are_adjacent ? pickers[0].axis : 0;
  shape.insert(shape.begin() + first, common.begin(), common.end());
  return {shape, [=, count = std::ssize(common)](Place place) {
            const Place point(place.begin() + first, place.begin() + first + count);
            place.erase(place.begin() + first, place.begin() + first + count);
            for (std::ptrdiff_t axis = 0; axis < std::ssize(base); ++axis) {
              if (!picks[axis]) continue;
              const Expr index = ir::convert((*picks[axis])(point).real, Type::i64);
              place.insert(place.begin() + axis, wraps[axis] ? wrapped(index, base[axis]) : index);
            }
            return place;
          }};
}

/// `base[mask] = number` needs no list of places.
void fill_masked(const Selected& selected, const Array& value) {
  const auto& [mask, axis, original] = selected.advanced[0];
  check_mask(selected.advanced[0], shape_of(selected.base));
  const Formula number = fitted(value, {}, selected.base.dtype());
  store(selected.base, [&, &mask = mask, axis = axis](const Place& place) {
    const Expr chosen =
        element(mask, {place.begin() + axis, place.begin() + axis + mask.ndim()}).real;
    Number result = element(selected.base, place);
    result.real = select(chosen, number({}).real, result.real);
    if (result.imaginary)
      result.imaginary = select(chosen, *number({}).imaginary, *result.imaginary);
    return result;
  });
}

}  // namespace

std::vector<Array> nonzero(const Array& mask) {
  const Shape& shape = shape_of(mask);
  if (shape.empty()) fail(Error::Kind::value, {}, "the array needs at least one axis.");
  const auto is_set = [&](const Place& place) {
    return ir::convert(convert(element(mask, place), DType::boolean).real, Type::i64);
  };
  const std::function<Expr(Place)> count_from = [&](Place place) {
    if (place.size() == shape.size()) return is_set(place);
    const ir::Range range{{"i", Type::i64}, 0, shape[place.size()]};
    place.emplace_back(range.var);
    return reduce(OpCode::add, range, count_from(place));
  };
  const Expr count = settle(count_from({}));
  Trace::current().prover.add_fact(at_most(0, count));
  // Each place is stored, and kept only if the next goes after it: a branch would be unpredictable.
  std::vector<Array> lists;
  while (lists.size() < shape.size()) lists.push_back(allocate({count + 1}, DType::int64));
  const ir::Symbol found("found", Type::i64);
  emit(ir::Alloc{{found, {}}});
  emit(ir::Store{found, {}, 0});
  const std::function<void(const Place&)> visit = [&](const Place& place) {
    if (place.size() < shape.size()) {
      return loop(0, shape[place.size()], [&](const Expr& index) {
        Place inner = place;
        inner.push_back(index);
        visit(inner);
      });
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      scatter(lists[axis], {},
              [&](const Place&) { return std::pair(Place{load(found, {})}, Number(place[axis])); });
    }
    emit(ir::Store{found, {}, is_set(place), OpCode::add});
  };
  visit({});
  for (Array& list : lists) list = view(list, {count}, std::identity());
  return lists;
}

}  // namespace outboard::array

namespace outboard {

using namespace array;

Array get(const Array& array, const std::vector<Index>& indices) {
  return operation("indexing", [&] {
    const Selected selected = select_basic(array, indices);
    if (selected.is_element) return scalar(element(selected.base, {}), array.dtype());
    if (selected.advanced.empty()) return selected.base;
    const auto gathered = gathering(selected);
    return generate(gathered.first, array.dtype(), [&](const Place& place) {
      return element(selected.base, gathered.second(place));
    });
  });
}

void set(const Array& array, const std::vector<Index>& indices, const Array& value) {
  perform("assignment", [&] {
    if (is_scalar(array)) fail(Error::Kind::type, {}, "a number has no elements to assign to.");
    const Selected selected = select_basic(array, indices);
    if (selected.advanced.empty()) return assign(selected.base, value);
    if (selected.advanced.size() == 1 && is_mask(selected.advanced[0].index) && value.ndim() == 0)
      return fill_masked(selected, value);
    const auto gathered = gathering(selected);
    const Formula source = fitted(value, gathered.first, array.dtype());
    scatter(selected.base, gathered.first,
            [&](const Place& place) { return std::pair(gathered.second(place), source(place)); });
  });
}

}  // namespace outboard
