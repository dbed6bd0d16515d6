#include <algorithm>
#include <array>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/promotion.hpp"
#include "array/functions/python_operators.hpp"
#include "array/functions/ufunc_table.hpp"
#include "outboard/array/elementwise.hpp"
#include "outboard/array/making.hpp"
#include "support/error.hpp"

namespace outboard {
namespace {

using namespace array;
using ir::Expr;

void require_operands(const UfuncRow& row, std::size_t count) {
  if (static_cast<int>(count) == row.nin()) return;
  fail(Error::Kind::type, {}, "it takes {}, not {}", row.nin() == 1 ? "1 operand" : "2 operands",
       count);
}

/// Whether the operands are integers that the type they promote to might not hold exactly.
bool needs_exact_comparison(const std::vector<Array>& operands, DType common) {
  if (!is_integer(operands[0].dtype()) || !is_integer(operands[1].dtype())) return false;
  return !is_integer(common) || std::ranges::any_of(operands, [&](const Array& operand) {
    return is_weak(operand) && !holds(fits(number_of(operand).real, common));
  });
}

/// For a signed integer and an integer of any type.
Number compare_exactly(const UfuncRow& row, Numbers x) {
  const auto is_u64 = [](const Number& number) { return number.real.type() == ir::Type::u64; };
  if (std::ranges::none_of(x, is_u64)) return row.compute(x, DType::int64);
  const int which = is_u64(x[0]) ? 1 : 0;
  const std::array<Number, 2> ordered{Expr(which), Expr(1 - which)};
  return choose(ir::less(x[which].real, like(x[which].real, 0)), row.compute(ordered, DType::int64),
                row.compute(x, DType::uint64));
}

void check_exponents(const Array& exponents, const Shape& shape) {
  if (kind_of(exponents.dtype()) != TypeKind::signed_integer) return;
  const auto natural = [](const Number& x) { return ir::at_most(like(x.real, 0), x.real); };
  check(all_elements(exponents, natural) || is_empty(shape), Error::Kind::value,
        "integers to negative integer powers are not allowed");
}

/// Makes the checks that the operands need, and gives the formula of their elements.
Combination prepare(const UfuncRow& row, const std::vector<Array>& operands, DType dtype,
                    const Shape& shape) {
  if (row.compares() && needs_exact_comparison(operands, dtype)) {
    return [&row](Numbers x) { return compare_exactly(row, x); };
  }
  for (const Array& operand : operands) check_fits(operand, dtype);
  if (row.name == "power" && is_integer(dtype)) check_exponents(operands[1], shape);
  return [&row, dtype](Numbers x) { return row.compute(x, dtype); };
}

Array call(const UfuncRow& row, const std::vector<Array>& operands, const UfuncOptions& options) {
  require_operands(row, operands.size());
  const DType dtype = row.working_type(operands, options.dtype);
  std::vector<Array> all = operands;
  if (options.where) {
    require_same_kind(*options.where, DType::boolean);
    all.push_back(*options.where);
  }
  if (options.out) {
    require_array(*options.out);
    require_same_kind(row.result_of(dtype), options.out->dtype());
    all.push_back(*options.out);
  }
  const Shape shape = common_shape(all);
  const Combination formula = prepare(row, operands, dtype, shape);
  if (!options.out) {
    return generate(shape, row.result_of(dtype), combined(operands, shape, formula),
                    common_order(operands, static_cast<int>(shape.size())));
  }
  const Array& out = *options.out;
  check_same_shape(shape_of(out), shape,
                   "the output has shape {}, but the operands broadcast to {}");
  store(out, combined(all, shape_of(out), [&](Numbers x) {
          const Number result = convert(formula(x), out.dtype());
          return options.where ? choose(x[operands.size()].real, result, x.back()) : result;
        }));
  return out;
}

/// NumPy takes `array ** 2` for `square`, whose type differs from `power`'s for booleans.
bool squares_booleans(const UfuncRow& row, const std::vector<Array>& operands) {
  return row.name == "power" && operands[0].dtype() == DType::boolean && !is_scalar(operands[0]) &&
         is_weak(operands[1]) && operands[1].dtype() == DType::int64 &&
         holds(ir::equal(number_of(operands[1]).real, 2));
}

/// For each axis of the target, the coordinates of the elements that the indices name.
std::vector<Array> coordinates(const Array& target, const std::vector<Index>& indices) {
  const Shape shape = shape_of(target);
  const auto gives_coordinates = [](const Index& index) {
    const auto* given = std::get_if<Array>(&index);
    return given != nullptr && is_integer(given->dtype());
  };
  const bool direct =
      indices.size() == shape.size() && std::ranges::all_of(indices, gives_coordinates);
  std::vector<Array> result;
  for (int axis = 0; axis < target.ndim(); ++axis) {
    if (direct) {
      result.push_back(wrapped_indices(std::get<Array>(indices[axis]), shape[axis]));
    } else {
      const Array along = laid_along(arange(integer(shape[axis])), axis, target.ndim());
      result.push_back(get(broadcast_to(along, sizes_of(shape)), indices));
    }
  }
  return result;
}

void update_at(const UfuncRow& row, const Array& target, const std::vector<Index>& indices,
               const std::optional<Array>& value) {
  if (value.has_value() != (row.nin() == 2)) {
    fail(Error::Kind::value, {}, "it takes {} second operand", value ? "no" : "a");
  }
  require_array(target);
  const std::vector<Array> along = coordinates(target, indices);
  const Shape over = common_shape(along);
  std::vector<Array> operands{target};
  if (value) {
    operands.push_back(is_scalar(*value) ? *value : copy(*value));
    check_same_shape(over, broadcast_shapes(std::array{over, shape_of(*value)}),
                     "the indices have shape {}, but with the values it would be {}");
  }
  const DType dtype = row.working_type(operands);
  const Combination formula = prepare(row, operands, dtype, over);
  const Formula values = value ? broadcast(operands[1], over) : Formula();
  std::vector<Formula> sources;
  for (const Array& coordinate : along) sources.push_back(broadcast(coordinate, over));
  const auto destination = [&](const Place& place) {
    Place found;
    for (const Formula& source : sources) found.push_back(source(place).real);
    return found;
  };

  if (const auto code = row.accumulation(dtype); code && dtype == target.dtype()) {
    const auto entry = [&](const Place& place) {
      return std::pair(destination(place), convert(values(place), dtype));
    };
    return scatter(target, over, entry, code);
  }
  loop_over(over, [&](const Place& place) {
    scatter(target, {}, [&](const Place&) {
      std::vector<Number> x{element(target, destination(place))};
      if (value) x.push_back(values(place));
      return std::pair(destination(place), convert(formula(x), target.dtype()));
    });
  });
}

}  // namespace

Ufunc::Ufunc(std::string_view name) : row_(&find_ufunc(name)) {}
std::vector<std::string_view> Ufunc::names() { return ufunc_names(); }
std::string_view Ufunc::name() const { return row_->name; }
int Ufunc::nin() const { return row_->nin(); }

Array Ufunc::operator()(const std::vector<Array>& operands, const UfuncOptions& options) const {
  return operation(name(), [&] { return call(*row_, operands, options); });
}

Array Ufunc::as_operator(const std::vector<Array>& operands) const {
  return operation(name(), [&] {
    require_operands(*row_, operands.size());
    if (std::ranges::all_of(operands, is_weak)) return python::operate(*row_, operands);
    if (squares_booleans(*row_, operands)) return square(operands[0]);
    return call(*row_, operands, {});
  });
}

void Ufunc::in_place(Array& target, const Array& value) const {
  if (is_scalar(target)) {
    target = as_operator({target, value});
  } else {
    (*this)({target, value}, {.out = target});
  }
}

Array Ufunc::outer(const Array& a, const Array& b, const UfuncOptions& options) const {
  return operation(name(), [&] {
    if (nin() != 2) fail(Error::Kind::value, {}, "outer needs a function of two operands");
    const auto own_axes = [&](const Place& place) {
      return Place(place.begin(), place.begin() + a.ndim());
    };
    const Array spread = view(strong(a), joined(shape_of(a), Shape(b.ndim(), 1)), own_axes);
    return call(*row_, {spread, strong(b)}, options);
  });
}

void Ufunc::at(const Array& target, const std::vector<Index>& indices,
               const std::optional<Array>& value) const {
  perform(name(), [&] { update_at(*row_, target, indices, value); });
}

}  // namespace outboard
