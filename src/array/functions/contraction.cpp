#include "array/functions/contraction.hpp"

#include <algorithm>

#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/library.hpp"
#include "array/functions/promotion.hpp"
#include "ir/build.hpp"

namespace outboard::array {
namespace {

using ir::Expr;
using Lengths = std::map<int, Expr>;

/// Of `labels`, those that are in `others`, or those that are not.
Labels among(Labels labels, const Labels& others, bool present = true) {
  std::erase_if(labels, [&](int label) { return has_label(others, label) != present; });
  return labels;
}

Labels without(const Labels& labels, const Labels& others) { return among(labels, others, false); }

Labels chained(const std::vector<Labels>& groups) {
  Labels all;
  for (const Labels& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

std::vector<Expr> values_for(const Labels& labels, const Lengths& values) {
  std::vector<Expr> found;
  for (const int label : labels) found.push_back(values.at(label));
  return found;
}

Lengths paired(const Labels& labels, const std::vector<Expr>& values) {
  Lengths pairs;
  for (std::size_t i = 0; i < labels.size(); ++i) pairs.emplace(labels[i], values[i]);
  return pairs;
}

Array reshaped(const Array& array, const Shape& shape) {
  return shape == shape_of(array) ? array : reshape(array, sizes_of(shape));
}

/// The axes of a stack of matrix products: a is [batch, rows, inner], and b [batch, inner,
/// columns].
struct Roles {
  Labels batch;
  Labels rows;
  Labels inner;
  Labels columns;
};

bool suits_library(const Roles& roles, const Lengths& lengths) {
  const auto at_most = [&](const Labels& labels, std::int64_t limit) {
    return element_count(values_for(labels, lengths)).as_integer().value_or(limit + 1) <= limit;
  };
  const std::int64_t small = 4;
  if (at_most(roles.rows, 1) || at_most(roles.inner, 1) || at_most(roles.columns, 1)) return false;
  return !at_most(roles.inner, small) ||
         (!at_most(roles.rows, small) && !at_most(roles.columns, small));
}

Array multiply_matrices(const Labelled& a, const Labelled& b, const Roles& roles,
                        const Labels& result, DType dtype) {
  const Lengths lengths = lengths_of({a, b});
  const auto stack_shape = [&](const Labels& down, const Labels& across) {
    return joined(values_for(roles.batch, lengths), {element_count(values_for(down, lengths)),
                                                     element_count(values_for(across, lengths))});
  };
  const auto as_stack = [&](const Labelled& factor, const Labels& down, const Labels& across) {
    const Array ordered = arranged({as_type(factor.array, dtype), factor.labels},
                                   chained({roles.batch, down, across}));
    return reshaped(ordered, stack_shape(down, across));
  };
  const Array left = as_stack(a, roles.rows, roles.inner);
  const Array right = as_stack(b, roles.inner, roles.columns);
  const Labels made = chained({roles.batch, roles.rows, roles.columns});
  const Array product = allocate(stack_shape(roles.rows, roles.columns), dtype);
  call_library(ir::Routine::gemm, {left, right, product});
  return arranged({reshaped(product, values_for(made, lengths)), made}, result);
}

}  // namespace

bool has_label(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

Lengths lengths_of(const std::vector<Labelled>& factors) {
  Lengths lengths;
  for (const auto& [array, labels] : factors) lengths.merge(paired(labels, shape_of(array)));
  return lengths;
}

Array arranged(const Labelled& factor, const Labels& labels) {
  if (labels == factor.labels) return factor.array;
  return view(factor.array, values_for(labels, lengths_of({factor})),
              [&](const Place& place) { return values_for(factor.labels, paired(labels, place)); });
}

Array sum_of_products(const std::vector<Labelled>& factors, const Labels& result, DType dtype) {
  const Lengths lengths = lengths_of(factors);
  Labels summed;
  for (const Labelled& factor : factors) {
    summed = chained({summed, without(without(factor.labels, result), summed)});
  }
  const auto part = [&](const Place& place, bool imaginary) {
    Lengths indices = paired(result, place);
    std::vector<ir::Range> ranges;
    for (const int label : summed) {
      ranges.push_back({ir::Symbol("k", ir::Type::i64), 0, lengths.at(label)});
      indices.emplace(label, ranges.back().var);
    }
    std::optional<Number> product;
    for (const auto& [array, labels] : factors) {
      const Number next = convert(element(array, values_for(labels, indices)), dtype);
      product = product ? multiply(*product, next) : next;
    }
    Expr total = imaginary ? product.value().imaginary.value() : product.value().real;
    const auto code = dtype == DType::boolean ? ir::OpCode::logical_or : ir::OpCode::add;
    for (; !ranges.empty(); ranges.pop_back()) total = ir::reduce(code, ranges.back(), total);
    return total;
  };
  return generate(values_for(result, lengths), dtype, [&](const Place& place) {
    return is_complex(dtype) ? Number(part(place, false), part(place, true)) : part(place, false);
  });
}

Array contract(Labelled a, Labelled b, const Labels& result, DType dtype) {
  const auto sum_own_axes = [&](Labelled& factor, const Labelled& other) {
    const Labels kept = among(factor.labels, chained({other.labels, result}));
    if (kept != factor.labels) factor = {sum_of_products({factor}, kept, dtype), kept};
  };
  sum_own_axes(a, b);
  sum_own_axes(b, a);
  const Roles roles{.batch = among(among(result, a.labels), b.labels),
                    .rows = without(a.labels, b.labels),
                    .inner = without(among(a.labels, b.labels), result),
                    .columns = without(b.labels, a.labels)};
  if (!is_inexact(dtype) || !suits_library(roles, lengths_of({a, b}))) {
    return sum_of_products({a, b}, result, dtype);
  }
  return multiply_matrices(a, b, roles, result, dtype);
}

}  // namespace outboard::array
