#include "array/functions/reduction.hpp"

#include <algorithm>
#include <ranges>

#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/promotion.hpp"
#include "array/functions/ufunc_table.hpp"
#include "ir/ops.hpp"
#include "outboard/array/shape.hpp"
#include "support/error.hpp"

namespace outboard {
namespace array {

using ir::Expr;

Reduction::Reduction(const Array& array, const Axes& axes, bool keepdims)
    : whole_(shape_of(array)),
      reduced_(axes_from(axes, array.ndim())),
      memory_(memory_order(array)),
      keepdims_(keepdims),
      shape_(whole_),
      order_(memory_) {
  std::ranges::sort(reduced_);
  for (const int axis : std::views::reverse(reduced_)) {
    shape_ = keepdims ? replaced(shape_, axis, 1) : erased(shape_, axis);
    if (keepdims) continue;
    std::erase(order_, axis);
    for (int& later : order_) later -= later > axis ? 1 : 0;
  }
}

Shape Reduction::lengths() const {
  Shape lengths;
  for (const int axis : reduced_) lengths.push_back(whole_[axis]);
  return lengths;
}

Place Reduction::source(const Place& place, const Place& within) const {
  Place result = place;
  for (std::size_t i = 0; i < reduced_.size(); ++i) {
    result = (keepdims_ ? replaced : inserted)(result, reduced_[i], within[i]);
  }
  return result;
}

Expr Reduction::combine(ir::OpCode code, const std::function<Expr(const Place&)>& value) const {
  std::vector<ir::Symbol> variables;
  for (std::size_t i = 0; i < reduced_.size(); ++i) variables.emplace_back("k", ir::Type::i64);
  Expr result = value(Place(variables.begin(), variables.end()));
  for (const int axis : std::views::reverse(memory_)) {
    const auto found = std::ranges::find(reduced_, axis);
    if (found == reduced_.end()) continue;
    result = ir::reduce(code, {variables[found - reduced_.begin()], 0, whole_[axis]}, result);
  }
  return result;
}

Axes lenient_axes(const Array& array, const Axes& axes) {
  const bool names_one = axes.listed == std::vector{0} || axes.listed == std::vector{-1};
  return array.ndim() == 0 && names_one ? Axes() : axes;
}

namespace {

/// The type in which a ufunc reduces or accumulates.
DType running_type(const UfuncRow& row, DType element, std::optional<DType> wanted,
                   const std::optional<Array>& out) {
  if (row.nin() != 2) fail(Error::Kind::value, {}, "only a function of two operands can reduce");
  if (!wanted && out) element = promote_types(element, out->dtype());
  if (!out && (row.name == "add" || row.name == "multiply")) element = sum_type(element);
  const DType dtype = row.working_type(wanted.value_or(element));
  if (row.result_of(dtype) != wanted.value_or(dtype) || dtype != wanted.value_or(dtype)) {
    fail(Error::Kind::type, {}, "it cannot reduce in {}", name_of(wanted.value_or(dtype)));
  }
  return dtype;
}

/// One call of `Ufunc::reduce`.
struct Fold {
  const UfuncRow& row;
  DType dtype;
  Reduction reduction;
  Formula elements;
  Formula included;  ///< Empty if all are.
  std::optional<Number> start;

  [[nodiscard]] Number step(const Number& so_far, const Number& next) const {
    return row.compute(std::vector{so_far, next}, dtype);
  }

  [[nodiscard]] Array with_operator(ir::OpCode code, bool needs_start) const {
    const auto total = [&](const Place& place) {
      const auto part = [&](bool imaginary) {
        return reduction.combine(code, [&](const Place& within) {
          const Place source = reduction.source(place, within);
          const Number x = elements(source);
          Expr value = imaginary ? *x.imaginary : x.real;
          if (!included) return value;
          const Expr neutral = ir::constant(*ir::identity(code, value.type()));
          return ir::select(included(source).real, value, neutral);
        });
      };
      const Number all = is_complex(dtype) ? Number(part(false), part(true)) : Number(part(false));
      return needs_start ? step(*start, all) : all;
    };
    return generate(reduction.shape(), dtype, total, reduction.order());
  }

  [[nodiscard]] Array one_by_one() const {
    const Shape lengths = reduction.lengths();
    const auto source = [&](const Place& place, const Expr& k) {
      return reduction.source(place, place_at(k, lengths));
    };
    const Array result = allocate(reduction.shape(), dtype, reduction.order());
    store(result, [&](const Place& place) { return start ? *start : elements(source(place, 0)); });
    loop(start ? 0 : 1, element_count(lengths), [&](const Expr& k) {
      store(result, [&](const Place& place) {
        const Number so_far = element(result, place);
        const Number next = step(so_far, elements(source(place, k)));
        return included ? choose(included(source(place, k)).real, next, so_far) : next;
      });
    });
    return result.ndim() == 0 ? scalar(element(result, {}), dtype) : result;
  }
};

Array fold(const UfuncRow& row, const Array& array, const ReduceOptions& options) {
  const DType dtype = running_type(row, array.dtype(), options.dtype, options.out);
  const auto converted = [&](const Place& place) { return convert(element(array, place), dtype); };
  Fold fold{row, dtype, {array, lenient_axes(array, options.axis), options.keepdims}, converted};
  const Shape lengths = fold.reduction.lengths();
  if (!row.folding && lengths.size() > 1) {
    fail(Error::Kind::value, {}, "its order matters, so it reduces only one axis at a time");
  }
  if (options.where) {
    require_same_kind(*options.where, DType::boolean);
    check_same_shape(shape_of(array), common_shape({array, *options.where}),
                     "the array has shape {}, but with where it would be {}");
    fold.included = broadcast(*options.where, shape_of(array));
  }
  if (options.initial) {
    require_ndim(*options.initial, "initial", 0, 0);
    fold.start = number_of(as_type(*options.initial, dtype));
  } else if (row.folding && row.folding->identity) {
    fold.start = literal(*row.folding->identity, dtype);
  } else if (options.where) {
    fail(Error::Kind::value, {}, "it has no identity, so where needs initial too");
  } else {
    check(!is_empty(lengths), Error::Kind::value,
          "it has no identity, so it cannot reduce an empty axis");
  }
  const auto code = row.accumulation(dtype);
  return code ? fold.with_operator(*code, options.initial.has_value()) : fold.one_by_one();
}

Array running(const UfuncRow& row, const Array& array, int axis, DType dtype) {
  const Shape shape = shape_of(array);
  const auto converted = [&](const Place& place) { return convert(element(array, place), dtype); };
  const Array result = generate(shape, dtype, converted, memory_order(array));
  // The loops follow the order in memory.
  const AxisOrder order = memory_order(array);
  const Array arranged = transpose(result, Axes(order));
  const Shape sizes = shape_of(arranged);
  const auto depth = std::ranges::find(order, axis) - order.begin();
  loop_over(Shape(sizes.begin(), sizes.begin() + depth), [&](const Place& outer) {
    loop(1, shape[axis], [&](const Expr& k) {
      const auto at = [&](const Expr& index, const Place& inner) {
        return joined(outer, inserted(inner, 0, index));
      };
      const Array current = view(arranged, Shape(sizes.begin() + depth + 1, sizes.end()),
                                 [&](const Place& inner) { return at(k, inner); });
      store(current, [&](const Place& inner) {
        return row.compute(
            std::vector{element(arranged, at(k - 1, inner)), element(arranged, at(k, inner))},
            dtype);
      });
    });
  });
  return result;
}

}  // namespace
}  // namespace array

Array Ufunc::reduce(const Array& array, const ReduceOptions& options) const {
  return array::operation(
      name(), [&] { return array::deliver(array::fold(*row_, array, options), options.out); });
}

Array Ufunc::accumulate(const Array& array, const AccumulateOptions& options) const {
  using namespace array;
  return operation(name(), [&] {
    const DType dtype = running_type(*row_, array.dtype(), options.dtype, options.out);
    const Array source = options.axis && array.ndim() > 0 ? array : ravel(array);
    const int axis = axis_from(options.axis.value_or(0), source.ndim());
    return deliver(running(*row_, source, axis, dtype), options.out);
  });
}

}  // namespace outboard
