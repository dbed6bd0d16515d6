#include "outboard/array/linalg.hpp"

#include <array>
#include <cmath>

#include "array/differentiation.hpp"
#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/library.hpp"
#include "array/functions/mapping.hpp"
#include "array/functions/promotion.hpp"
#include "ir/build.hpp"
#include "outboard/array/elementwise.hpp"
#include "outboard/array/reducing.hpp"
#include "outboard/array/shape.hpp"
#include "support/error.hpp"

namespace outboard::linalg {

using namespace array;

namespace {

using ir::Expr;
using ir::Routine;

/// NumPy factors in double precision, and rounds the result.
DType working_type(DType dtype) { return promote_types(dtype, DType::float64); }

Shape batch_of(const Array& a) { return {shape_of(a).begin(), shape_of(a).end() - 2}; }

void check_square(const Array& a) {
  if (a.ndim() < 2) {
    fail(Error::Kind::linear_algebra, {}, "a matrix has at least 2 axes, not {}.", a.ndim());
  }
  const Expr rows = shape_of(a)[a.ndim() - 2];
  const Expr columns = shape_of(a).back();
  check(equal(rows, columns), Error::Kind::linear_algebra,
        "the matrix must be square, not {} by {}.", {rows, columns});
}

/// Calls a routine whose last operand says, for each matrix, whether it succeeded.
void call_checked(Routine routine, std::vector<Array> operands, const std::string& failure) {
  const Array succeeded = allocate(batch_of(operands[0]), DType::boolean);
  operands.push_back(expand_dims(succeeded, {-2, -1}));
  call_library(routine, operands);
  check(all_elements(succeeded, [](const Number& flag) { return flag.real; }),
        Error::Kind::linear_algebra, failure);
}

Array identities(const Shape& shape, DType dtype) {
  return generate(shape, dtype, [&](const Place& place) {
    return choose(equal(place[place.size() - 2], place.back()), literal(1, dtype),
                  literal(0, dtype));
  });
}

Array solve_for_matrices(const Array& a, const Array& b) {
  const DType dtype = promote_types(inexact_type(a.dtype()), inexact_type(b.dtype()));
  const Expr order = shape_of(a).back();
  const Expr rows = shape_of(b)[b.ndim() - 2];
  check(equal(order, rows), Error::Kind::value,
        "the matrix has {} rows, but the right-hand side has {}.", {order, rows});
  const Shape batch = broadcast_shapes(std::array{batch_of(a), batch_of(b)});
  const auto spread = [&](const Array& x) {
    const Shape shape = joined(batch, {shape_of(x).end() - 2, shape_of(x).end()});
    return broadcast_to(as_type(x, working_type(dtype)), sizes_of(shape));
  };
  const Array right = spread(b);
  const Array solution = allocate(shape_of(right), right.dtype());
  call_checked(Routine::solve, {spread(a), right, solution}, "the matrix is singular.");
  return as_type(solution, dtype);
}

/// By squaring, in a loop of the program.
Array power_by_loop(const Array& a, const Expr& exponent) {
  const Array result = identities(shape_of(a), a.dtype());
  const Array square = astype(a, a.dtype());
  const auto from_bit = [&](const Expr& bit) {
    return op(ir::OpCode::shift_right, {exponent, bit});
  };
  loop(0, 63, [&](const Expr& bit) {
    only_if(equal(floor_mod(from_bit(bit), 2), 1), [&] {
      // Multiplying by the identity would turn infinities into NaNs.
      const Expr is_first = equal(op(ir::OpCode::shift_left, {from_bit(bit), bit}), exponent);
      only_if(is_first, [&] { assign(result, square); });
      only_if(!is_first, [&] { assign(result, matmul(result, square)); });
    });
    only_if(less(1, from_bit(bit)), [&] { assign(square, matmul(square, square)); });
  });
  return result;
}

Array squared_magnitudes(const Array& x) {
  return map_elements(x, real_type(x.dtype()), squared_magnitude);
}

/// NumPy gives 0 for the largest of no magnitudes, but raises for the least.
Array extreme_magnitude(const Array& magnitudes, bool largest, ReduceOptions over) {
  if (!largest) return min(magnitudes, over);
  over.initial = 0;
  return max(magnitudes, over);
}

Array vector_norm(const Array& x, const Order& ord, const ReduceOptions& over) {
  if (const auto* name = std::get_if<std::string>(&ord)) {
    fail(Error::Kind::value, {}, "vectors have no norm of order '{}'.", *name);
  }
  const double p = std::holds_alternative<double>(ord) ? std::get<double>(ord) : 2;
  if (p == 2) return sqrt(sum(squared_magnitudes(x), over));
  if (p == 0) return sum(astype(x != 0, real_type(x.dtype())), over);
  if (p == 1) return sum(abs(x), over);
  if (std::isinf(p)) return extreme_magnitude(abs(x), p > 0, over);
  return power(sum(power(abs(x), p), over), 1 / p);
}

/// Along the last axis.
Array singular_values(const Array& x) {
  const Array a = as_type(x, working_type(x.dtype()));
  const Expr count = min(shape_of(a)[a.ndim() - 2], shape_of(a).back());
  const Array values = allocate(joined(batch_of(a), {1, count}), DType::float64);
  call_checked(Routine::singular_values, {a, values}, "the singular values did not converge.");
  return as_type(section(values, a.ndim() - 2, 0), real_type(x.dtype()));
}

/// Of the last two axes.
Array matrix_norm(const Array& x, const Order& ord) {
  if (ord == Order() || ord == Order("fro") || ord == Order("f")) {
    return vector_norm(x, {}, {.axis = {-2, -1}});
  }
  if (ord == Order("nuc")) return sum(singular_values(x), {.axis = -1});
  const double p = std::holds_alternative<double>(ord) ? std::get<double>(ord) : 0;
  if (std::abs(p) == 2) return extreme_magnitude(singular_values(x), p > 0, {.axis = -1});
  if (std::abs(p) != 1 && !std::isinf(p)) {
    fail(Error::Kind::value, {}, "a matrix norm's order is 'fro', 'nuc', or ±1, ±2 or ±inf.");
  }
  return extreme_magnitude(sum(abs(x), {.axis = std::isinf(p) ? -1 : -2}), p > 0, {.axis = -1});
}

/// A lower Cholesky factor, to first order after a change to its matrix's lower triangle.
Array changed_factor(const Array& factor, const Array& change) {
  const auto adjoint = [](const Array& x) { return conj(swapaxes(x, -2, -1)); };
  const auto half = [](const Array& x) { return (tril(x) + tril(x, -1)) / 2; };
  const Array hermitian = half(change) + adjoint(half(change));
  return factor + matmul(factor, half(solve(factor, adjoint(solve(factor, hermitian)))));
}

}  // namespace

Array norm(const Array& array, const Order& ord, const std::optional<std::vector<int>>& axis,
           bool keepdims) {
  return operation("linalg.norm", [&] {
    const Array x = as_type(strong(array), inexact_type(array.dtype()));
    const std::vector<int> axes = axes_from(axis, x.ndim());
    if (axes.size() == 1 || (!axis && ord == Order())) {
      return vector_norm(x, ord, {.axis = axis, .keepdims = keepdims});
    }
    if (axes.size() != 2) {
      fail(Error::Kind::value, {}, "this norm is over one axis or two, not {}.", axes.size());
    }
    const Array result = matrix_norm(moveaxis(x, Axes(axes), {-2, -1}), ord);
    return keepdims ? expand_dims(result, Axes(axes)) : result;
  });
}

Array solve(const Array& a, const Array& b) {
  return operation("linalg.solve", [&] {
    check_square(a);
    require_ndim(b, "the right-hand side", 1);
    if (b.ndim() > 1) return solve_for_matrices(a, b);
    return section(solve_for_matrices(a, expand_dims(b, 1)), a.ndim() - 1, 0);
  });
}

Array inv(const Array& a) {
  return operation("linalg.inv", [&] {
    check_square(a);
    const DType dtype = inexact_type(a.dtype());
    const Expr order = shape_of(a).back();
    return as_type(solve_for_matrices(a, identities({order, order}, working_type(dtype))), dtype);
  });
}

Array cholesky(const Array& a, bool upper) {
  return operation("linalg.cholesky", [&] {
    check_square(a);
    const auto lower = [&](const Array& x) { return upper ? swapaxes(x, -2, -1) : x; };
    const Array factor = allocate(shape_of(a), working_type(a.dtype()));
    const Array matrix = lower(as_type(a, factor.dtype()));
    const Array held = is_differentiated() ? held_constant(matrix) : matrix;
    call_checked(Routine::cholesky, {held, lower(factor)}, "the matrix is not positive definite.");
    const Array result =
        is_differentiated() ? lower(changed_factor(lower(factor), matrix - held)) : factor;
    return as_type(result, inexact_type(a.dtype()));
  });
}

Array det(const Array& a) {
  return operation("linalg.det", [&] {
    check_square(a);
    const Array found = allocate(joined(batch_of(a), {1, 1}), working_type(a.dtype()));
    const Array matrix = as_type(a, found.dtype());
    const Array held = is_differentiated() ? held_constant(matrix) : matrix;
    call_library(Routine::determinant, {held, found});
    const DType dtype = inexact_type(a.dtype());
    Array value = generate(batch_of(a), dtype, [&](const Place& place) {
      return convert(element(found, joined(place, {0, 0})), dtype);
    });
    if (!is_differentiated()) return value;
    // Jacobi's formula.
    const Array change = sum(swapaxes(inv(held), -2, -1) * (matrix - held), {.axis = {-2, -1}});
    return as_type(value * (1 + change), dtype);
  });
}

Array matrix_power(const Array& a, const Array& n) {
  return operation("linalg.matrix_power", [&] {
    const Expr exponent = settle(index_of(n));
    check_square(a);
    if (const auto count = exponent.as_integer()) {
      if (*count < 0) return matrix_power(inv(a), -std::max(*count, -INT64_MAX));
      if (*count <= 1) return *count == 1 ? a : identities(shape_of(a), a.dtype());
      const Array half = matrix_power(a, *count / 2);
      return *count % 2 == 0 ? matmul(half, half) : matmul(matmul(half, half), a);
    }
    if (holds(at_most(0, exponent))) return power_by_loop(a, exponent);
    // The inverse of integers has another type, so the sign must then be known.
    const bool may_invert =
        is_inexact(a.dtype()) || known(select(less(exponent, 0), 1, 0), "the exponent's sign") != 0;
    if (!may_invert) return power_by_loop(a, exponent);
    const Array base = astype(a, inexact_type(a.dtype()));
    only_if(less(exponent, 0), [&] { assign(base, inv(a)); });
    return power_by_loop(base, max(exponent, -exponent));
  });
}

}  // namespace outboard::linalg
