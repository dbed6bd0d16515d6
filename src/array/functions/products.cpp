#include <algorithm>
#include <array>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/contraction.hpp"
#include "array/functions/promotion.hpp"
#include "ir/build.hpp"
#include "outboard/array/linalg.hpp"
#include "outboard/array/shape.hpp"
#include "support/error.hpp"

namespace outboard {

using namespace array;

namespace {

/// These functions make arrays of Python's numbers first, so none is weak.
DType product_type(const Array& a, const Array& b) { return promote_types(a.dtype(), b.dtype()); }

void check_aligned(const Array& a, int a_axis, const Array& b, int b_axis) {
  std::vector<ir::Expr> values;
  const std::string first = shape_pattern(shape_of(a), values);
  const std::string second = shape_pattern(shape_of(b), values);
  check(equal(shape_of(a)[a_axis], shape_of(b)[b_axis]), Error::Kind::value,
        fmt::format("the shapes {} and {} do not fit: axis {} of the first and axis {} of the "
                    "second must have one length.",
                    first, second, a_axis, b_axis),
        values);
}

/// The result has the other axes of `a`, and then those of `b`.
Array sum_over_pairs(const Array& a, const std::vector<int>& a_axes, const Array& b,
                     const std::vector<int>& b_axes) {
  const Labels left = every_axis(a.ndim());
  Labels right = every_axis(b.ndim());
  for (int& label : right) label += a.ndim();
  for (std::size_t i = 0; i < a_axes.size(); ++i) {
    check_aligned(a, a_axes[i], b, b_axes[i]);
    right[b_axes[i]] = a_axes[i];
  }
  Labels result = left;
  result.insert(result.end(), right.begin(), right.end());
  std::erase_if(result, [&](int label) { return has_label(a_axes, label); });
  return contract({a, left}, {b, right}, result, product_type(a, b));
}

Array multiply_stacks(const Array& a, const Array& b) {
  check_aligned(a, a.ndim() - 1, b, b.ndim() - 2);
  const auto batch_of = [](const Array& x) {
    return Shape(shape_of(x).begin(), shape_of(x).end() - 2);
  };
  const Shape batch = broadcast_shapes(std::array{batch_of(a), batch_of(b)});
  const auto labels = [&](int down, int across) {
    Labels all = every_axis(static_cast<int>(batch.size()));
    all.insert(all.end(), {down, across});
    return all;
  };
  const DType dtype = product_type(a, b);
  const auto spread = [&](const Array& x) {
    const Shape shape = joined(batch, {shape_of(x).end() - 2, shape_of(x).end()});
    return broadcast_to(as_type(x, dtype), sizes_of(shape));
  };
  enum : std::int8_t { row = -1, inner = -2, column = -3 };
  return contract({spread(a), labels(row, inner)}, {spread(b), labels(inner, column)},
                  labels(row, column), dtype);
}

/// NumPy's `tensordot` gives an array even where it has no axes.
Array with_no_axes_kept(const Array& x) { return is_scalar(x) ? asarray(x) : x; }

}  // namespace

Array matmul(const Array& a, const Array& b) {
  return operation("matmul", [&] {
    if (a.ndim() == 0 || b.ndim() == 0) {
      fail(Error::Kind::value, {}, "an operand has no axes.\nUse * to multiply by a number.");
    }
    return a.ndim() > 1 && b.ndim() > 2 ? multiply_stacks(a, b) : dot(a, b);
  });
}

Array dot(const Array& a, const Array& b) {
  return operation("dot", [&] {
    if (a.ndim() == 0 || b.ndim() == 0) return sum_over_pairs(a, {}, b, {});
    return sum_over_pairs(a, {a.ndim() - 1}, b, {std::max(b.ndim() - 2, 0)});
  });
}

Array vdot(const Array& a, const Array& b) {
  return operation("vdot", [&] {
    return dot(reshape(is_complex(a.dtype()) ? conj(a) : a, {-1}), reshape(b, {-1}));
  });
}

Array inner(const Array& a, const Array& b) {
  return operation("inner", [&] {
    if (a.ndim() == 0 || b.ndim() == 0) return sum_over_pairs(a, {}, b, {});
    return sum_over_pairs(a, {a.ndim() - 1}, b, {b.ndim() - 1});
  });
}

Array outer(const Array& a, const Array& b) {
  const auto flat = [](const Array& x) { return x.ndim() == 1 ? x : reshape(x, {-1}); };
  return operation("outer", [&] { return sum_over_pairs(flat(a), {}, flat(b), {}); });
}

Array tensordot(const Array& a, const Array& b, int axes) {
  return operation("tensordot", [&] {
    if (axes > std::min(a.ndim(), b.ndim())) {
      fail(Error::Kind::index, {}, "arrays of {} and {} axes cannot be summed over {}.", a.ndim(),
           b.ndim(), axes);
    }
    const std::vector<int> first = every_axis(std::max(axes, 0));
    std::vector<int> last = first;
    for (int& axis : last) axis -= axes;
    return tensordot(a, b, last, first);
  });
}

Array tensordot(const Array& a, const Array& b, const std::vector<int>& a_axes,
                const std::vector<int>& b_axes) {
  return operation("tensordot", [&] {
    if (a_axes.size() != b_axes.size()) {
      fail(Error::Kind::value, {}, "{} axes cannot be paired with {}.", a_axes.size(),
           b_axes.size());
    }
    const auto counted = [](const std::vector<int>& axes, const Array& x) {
      return axes_from(Axes(axes), x.ndim());
    };
    return with_no_axes_kept(sum_over_pairs(a, counted(a_axes, a), b, counted(b_axes, b)));
  });
}

Array kron(const Array& a, const Array& b) {
  return operation("kron", [&] {
    // Counted from the end, each axis of `a` goes just before the same one of `b`.
    const auto labelled = [](const Array& x, int side) {
      Labels labels = every_axis(x.ndim());
      for (int& label : labels) label = 2 * (label - x.ndim()) + side;
      return Labelled{x, labels};
    };
    const std::vector factors{labelled(a, 0), labelled(b, 1)};
    Labels result;
    Shape shape(std::max(a.ndim(), b.ndim()), 1);
    for (const auto& [label, length] : lengths_of(factors)) {
      result.push_back(label);
      ir::Expr& size = shape[(label + 2 * std::ssize(shape)) / 2];
      size = size * length;
    }
    const Array product = sum_of_products(factors, result, product_type(a, b));
    return shape.empty() ? product : reshape(product, sizes_of(shape));
  });
}

}  // namespace outboard
