#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "array/deferral.hpp"
#include "array/facts.hpp"
#include "array/trace.hpp"
#include "ir/build.hpp"
#include "support/error.hpp"

namespace outboard::array {

using ir::Expr;
using ir::Symbol;
using ir::Type;

namespace {

AxisOrder or_c_order(AxisOrder order, std::size_t axes) {
  if (order.size() == axes) return order;
  order.resize(axes);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// Ranges for a map, the slowest first, and the place that their variables stand for.
std::pair<std::vector<ir::Range>, Place> points_of(const Shape& shape, const AxisOrder& order) {
  std::vector<ir::Range> ranges;
  Place place(shape.size(), 0);
  for (const int axis : or_c_order(order, shape.size())) {
    if (shape[axis] == Expr(1)) continue;
    const std::string name(1, static_cast<char>('i' + axis % 8));
    place[axis] = ranges.emplace_back(ir::Range{Symbol(name, Type::i64), 0, shape[axis]}).var;
  }
  return {std::move(ranges), std::move(place)};
}

void emit_map(const Value& target, std::vector<ir::Range> ranges, const Place& place,
              const Number& number, std::optional<ir::OpCode> accumulate) {
  if (target.is_scalar) fail(Error::Kind::type, {}, "a number cannot be changed in place.");
  if (!target.writable) fail(Error::Kind::value, {}, "the array that is assigned to is read-only.");
  require(number.real.type() == type_of(target.dtype) &&
              number.imaginary.has_value() == is_complex(target.dtype),
          "a stored number does not have the array's type");
  Trace& trace = Trace::current();
  ir::Map map{std::move(ranges), {}};
  for (int part = 0; part < (number.imaginary ? 2 : 1); ++part) {
    auto [buffer, indices] = trace.locate(target, place, part);
    map.stores.push_back(
        {buffer, indices, part == 0 ? number.real : *number.imaginary, accumulate});
  }
  for (const Home& home : target.homes) ++home.storage->version;
  if (trace.is_eager()) keep_apart(map, *target.homes[0].storage);
  const bool is_one_store = map.ranges.empty() && map.stores.size() == 1;
  trace.emit(is_one_store ? ir::Stmt(map.stores[0]) : ir::Stmt(map));
}

void check_size(const Shape& shape, DType dtype) {
  Expr bytes = ir::real(bytes_of(dtype), Type::f64);
  int variable_axes = 0;
  for (const Expr& size : shape) {
    bytes = bytes * cast(size, Type::f64);
    variable_axes += Trace::current().guards.is_size(size) ? 0 : 1;
  }
  const bool is_modest = std::ranges::all_of(shape, [&](const Expr& size) {
    return Trace::current().guards.is_size(size) || size.as_integer().value_or(1 << 30) < 1 << 12;
  });
  // Sizes that follow loops or data are those of parts of arrays that exist.
  if ((is_modest && shape.size() < 4) || variable_axes == 0 ||
      !Trace::current().guards.example(bytes))
    return;
  check(less(bytes, ir::real(std::int64_t{1} << 60, Type::f64)), Error::Kind::value,
        "the array is too large for any memory.");
}

/// Python refuses what C's conversion would garble.
void check_conversion(const Array& value, DType dtype) {
  const Type from = type_of(value.dtype());
  const Type to = type_of(dtype);
  if (is_weak(value) && is_complex(value.dtype()) && !is_complex(dtype) && to != Type::boolean)
    fail(Error::Kind::type, {}, "a complex number cannot be stored as {}.", name_of(dtype));
  if (!is_scalar(value) || !is_integer(to) || from == to || from == Type::boolean) return;
  const Expr number = number_of(value).real;
  const int bits = 8 * info(to).bytes - (is_signed(to) ? 1 : 0);
  if (is_real(from)) {
    check(equal(number, number), Error::Kind::value, "NaN cannot be stored as an integer.");
    const Expr limit = ir::real(std::numeric_limits<std::int64_t>::max(), from);
    check(at_most(op(ir::OpCode::abs, {number}), to == Type::u64 ? limit + limit : limit),
          Error::Kind::overflow, "the number is too large to be stored as an integer.");
  } else if (is_weak(value)) {
    const std::int64_t high =
        bits >= 63 ? std::numeric_limits<std::int64_t>::max() : (1LL << bits) - 1;
    check(at_most(is_signed(to) ? -high - 1 : 0, number) &&
              (bits >= 63 ? ir::boolean(true) : at_most(number, high)),
          Error::Kind::overflow,
          fmt::format("the integer {{}} is out of bounds for {}.", name_of(dtype)), {number});
  }
}

[[gnu::cold]] std::string mismatch(std::span<const Shape> shapes, std::vector<Expr>& values) {
  std::string text;
  for (const Shape& shape : shapes) {
    if (!shape.empty()) text += (text.empty() ? "" : " and ") + shape_pattern(shape, values);
  }
  return text;
}

}  // namespace

const Shape& shape_of(const Array& array) { return array.value()->shape; }

Expr element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Expr(1), std::multiplies());
}

Number element(const Array& array, const Place& place) {
  const Value& value = *array.value();
  Trace& trace = Trace::current();
  trace.require_valid(value);
  if (value.number) return *value.number;
  require(place.size() == value.shape.size(), "an element needs an index for each axis");
  const auto part = [&](int which) {
    auto [buffer, indices] = trace.locate(value, place, which);
    return load(buffer, std::move(indices));
  };
  return is_complex(value.dtype) ? Number(part(0), part(1)) : Number(part(0));
}

AxisOrder order_of(const Array& array) {
  const Value& value = *array.value();
  AxisOrder order = or_c_order({}, value.shape.size());
  if (order.size() < 2) return order;
  // Axes that no index uses keep their places, and the rest are sorted among theirs.
  std::vector<std::pair<std::ptrdiff_t, int>> used;
  const Place& indices = value.homes[0].indices;
  for (const int axis : order) {
    const auto index = std::ranges::find_if(
        indices, [&](const Expr& e) { return mentions(e, {axis_variable(axis)}); });
    if (index != indices.end()) used.emplace_back(index - indices.begin(), axis);
  }
  auto sorted = used;
  std::ranges::sort(sorted);
  for (std::size_t i = 0; i < used.size(); ++i) order[used[i].second] = sorted[i].second;
  return order;
}

bool is_contiguous(const Array& array, const AxisOrder& order) {
  const Shape& shape = shape_of(array);
  const AxisOrder axes = or_c_order(order, shape.size());
  const auto is_dense = [&](const Home& home) {
    const std::vector<Expr> steps = addressing(home, shape.size()).strides;
    Expr next = is_complex(array.dtype()) ? 2 : 1;
    return std::all_of(axes.rbegin(), axes.rend(), [&](int axis) {
      const Expr step = std::exchange(next, next * shape[axis]);
      return shape[axis] == Expr(1) || holds(equal(steps[axis], step)) ||
             holds(equal(shape[axis], 1));
    });
  };
  return std::ranges::all_of(array.value()->homes, is_dense) ||
         holds(equal(element_count(shape), 0));
}

Array allocate(const Shape& shape, DType dtype, const AxisOrder& order) {
  Trace& trace = Trace::current();
  Value value{dtype};
  for (const Expr& size : shape) value.shape.push_back(settle(size));
  check_size(value.shape, dtype);
  const Place place = general_place(value.shape);
  ir::Buffer buffer{Symbol("t", type_of(dtype)), {}};
  Place indices;
  for (const int axis : or_c_order(order, shape.size())) {
    if (value.shape[axis] == Expr(1)) continue;
    buffer.shape.push_back(value.shape[axis]);
    indices.push_back(place[axis]);
  }
  if (is_complex(dtype)) {
    buffer.shape.emplace_back(2);
    indices.emplace_back(part_variable());
  }
  if (indices.empty()) {
    // A buffer with no axes is a variable, which has no memory to hand over.
    buffer.shape.emplace_back(1);
    indices.emplace_back(0);
  }
  const auto storage = std::make_shared<Storage>(buffer);
  storage->is_traced = storage->is_allocated = trace.is_function();
  trace.emit(ir::Alloc{buffer});
  trace.use(storage);
  value.homes.push_back({ir::boolean(true), storage, std::move(indices)});
  return make(std::move(value));
}

Array generate(const Shape& shape, DType dtype, const Formula& formula, const AxisOrder& order) {
  if (shape.empty()) return scalar(formula({}), dtype);
  Array result = allocate(shape, dtype, order);
  store(result, formula);
  return result;
}

void store(const Array& target, const Formula& formula) {
  auto [ranges, place] = points_of(shape_of(target), order_of(target));
  emit_map(*target.value(), std::move(ranges), place, formula(place), std::nullopt);
}

void scatter(const Array& target, const Shape& over,
             const std::function<std::pair<Place, Number>(const Place&)>& where_and_what,
             std::optional<ir::OpCode> accumulate) {
  auto [ranges, point] = points_of(over, {});
  const auto [place, number] = where_and_what(point);
  emit_map(*target.value(), std::move(ranges), place, number, accumulate);
}

Formula fitted(const Array& value, const Shape& shape, DType dtype) {
  check_conversion(value, dtype);
  const Shape& given = shape_of(value);
  Expr fits = ir::boolean(true);
  for (std::size_t back = 1; back <= given.size(); ++back) {
    const Expr& size = given[given.size() - back];
    const Expr wanted = back <= shape.size() ? shape[shape.size() - back] : 1;
    if (!holds(equal(size, wanted))) fits = fits && (equal(size, wanted) || equal(size, 1));
  }
  std::vector<Expr> values;
  const std::string from = shape_pattern(given, values);
  check(fits, Error::Kind::value,
        fmt::format("a value of shape {} does not fit the shape {}.", from,
                    shape_pattern(shape, values)),
        values);
  return [dtype, source = broadcast(value, shape)](const Place& place) {
    return convert(source(place), dtype);
  };
}

void assign(const Array& target, const Array& value) {
  const Value& to = *target.value();
  const Value& from = *value.value();
  const auto same_home = [](const Home& a, const Home& b) {
    return a.condition == b.condition && a.storage == b.storage && a.indices == b.indices;
  };
  // Python's `a[i] += b` ends by assigning the view to itself.
  if (to.writable && to.shape == from.shape && to.dtype == from.dtype && !to.is_scalar &&
      std::ranges::equal(to.homes, from.homes, same_home)) {
    return;
  }
  store(target, fitted(value, to.shape, to.dtype));
}

Array view(const Array& array, const Shape& shape,
           const std::function<Place(const Place&)>& source) {
  if (is_scalar(array)) {
    const Array copy = allocate({}, array.dtype());
    store(copy, [&](const Place& place) { return element(array, place); });
    return view(copy, shape, source);
  }
  Trace::current().require_valid(*array.value());
  Value value = *array.value();
  value.shape.clear();
  for (const Expr& size : shape) value.shape.push_back(settle(size));
  const Place place = source(general_place(value.shape));
  for (Home& home : value.homes) {
    home.indices = indices_at(home.indices, place, part_variable());
    for (Expr& index : home.indices) index = simplify(index);
  }
  return make(std::move(value));
}

Array read_only(const Array& array) {
  Trace::current().require_valid(*array.value());
  Value value = *array.value();
  value.writable = false;
  return make(std::move(value));
}

Array part_of(const Array& array, bool imaginary) {
  const DType dtype = array.dtype() == DType::complex64 ? DType::float32 : DType::float64;
  if (is_scalar(array)) {
    const Number number = number_of(array);
    return scalar(imaginary ? number.imaginary.value() : number.real, dtype, is_weak(array));
  }
  Trace::current().require_valid(*array.value());
  Value value = *array.value();
  value.dtype = dtype;
  for (Home& home : value.homes) home.indices = indices_at(home.indices, {}, imaginary ? 1 : 0);
  return make(std::move(value));
}

Shape broadcast_shapes(std::span<const Shape> shapes, Error::Kind kind) {
  Shape result;
  for (const Shape& shape : shapes) {
    if (shape.size() > result.size())
      result.insert(result.begin(), shape.size() - result.size(), 1);
    for (std::size_t back = 1; back <= shape.size(); ++back) {
      Expr& size = result[result.size() - back];
      const Expr& other = shape[shape.size() - back];
      if (size == Expr(1)) size = other;
      if (other == Expr(1) || holds(equal(size, other)) || holds(equal(other, 1))) continue;
      if (holds(equal(size, 1))) {
        size = other;
        continue;
      }
      std::vector<Expr> values;
      const std::string message = "the shapes " + mismatch(shapes, values) + " do not broadcast.";
      check(equal(size, other) || equal(size, 1) || equal(other, 1), kind, message, values);
      size = settle(select(equal(size, 1), other, size));
    }
  }
  return result;
}

Formula broadcast(const Array& array, const Shape& shape) {
  const Shape& given = shape_of(array);
  // For each axis, the greatest index where the place's may exceed it.
  std::vector<std::optional<Expr>> limits(given.size(), Expr(0));
  for (std::size_t back = 1; back <= std::min(given.size(), shape.size()); ++back) {
    const Expr& size = given[given.size() - back];
    std::optional<Expr>& limit = limits[given.size() - back];
    if (size == Expr(1)) continue;
    if (holds(equal(size, shape[shape.size() - back]))) {
      limit.reset();
    } else if (!holds(equal(size, 1))) {
      limit = size - 1;
    }
  }
  return [array, limits](const Place& place) {
    Place own(limits.size(), 0);
    for (std::size_t back = 1; back <= std::min(own.size(), place.size()); ++back) {
      const std::optional<Expr>& limit = limits[own.size() - back];
      const Expr& index = place[place.size() - back];
      if (limit != Expr(0)) own[own.size() - back] = limit ? min(index, *limit) : index;
    }
    return element(array, own);
  };
}

Operand operand(const Array& array) {
  Array direct = array;
  if (array.value()->homes.size() != 1) {
    direct = allocate(shape_of(array), array.dtype());
    store(direct, [&](const Place& place) { return element(array, place); });
  }
  Trace::current().require_valid(*direct.value());
  const Home& home = direct.value()->homes[0];
  Trace::current().use(home.storage);
  ++home.storage->version;
  auto [offset, steps] = addressing(home, shape_of(direct).size());
  return {home.storage->buffer.symbol, offset, std::move(steps)};
}

void loop(const Expr& begin, const Expr& end, const std::function<void(const Expr&)>& body) {
  Trace& trace = Trace::current();
  const ir::Range range{Symbol("n", Type::i64), settle(begin), settle(end)};
  const auto recorded = trace.record([&] {
    trace.declare(range.var);
    trace.prover.add_range(range);
    body(range.var);
  });
  trace.emit(ir::For{range, recorded.body});
}

void only_if(const Expr& condition, const std::function<void()>& body) {
  Trace& trace = Trace::current();
  if (condition == ir::boolean(false)) return;
  const Expr test = condition.node().reads_memory ? trace.let(condition) : condition;
  const auto recorded = trace.record([&] {
    trace.prover.add_fact(test);
    body();
  });
  trace.emit(ir::If{test, recorded.body});
}

}  // namespace outboard::array
