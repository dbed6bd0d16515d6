#include "array/facts.hpp"
#include "array/functions/arithmetic.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/mapping.hpp"
#include "array/functions/promotion.hpp"
#include "outboard/array/linalg.hpp"
#include "outboard/array/reducing.hpp"
#include "outboard/array/shape.hpp"

namespace outboard {
namespace {

using namespace array;

/// One row for each variable.
Array variables_of(const Array& m, const CovOptions& options) {
  require_ndim(m, "m", 0, 2);
  const DType least = promote_types(m.dtype(), DType::float64);
  const DType dtype =
      options.dtype.value_or(options.y ? promote_types(least, options.y->dtype()) : least);
  const Array x = atleast_2d(as_type(m, dtype));
  Array rows = options.rowvar || m.ndim() == 1 ? x : transpose(x);
  if (!options.y) return rows;
  require_ndim(*options.y, "y", 0, 2);
  const Array y = atleast_2d(as_type(*options.y, dtype));
  return concatenate({rows, options.rowvar || shape_of(y)[0].as_integer() == 1 ? y : transpose(y)});
}

Array checked_weights(const Array& given, std::string_view what, const Array& variables) {
  Array weights = as_type(given, DType::float64);
  check_same_shape(shape_of(weights), {shape_of(variables)[1]},
                   std::string(what) + " have shape {}, and the observations {}");
  check(!truth_of(any(weights < 0)), Error::Kind::value, std::string(what) + " cannot be negative");
  return weights;
}

/// As a matrix, even for one variable.
Array covariance(const Array& m, const CovOptions& options) {
  const Array x = variables_of(m, options);
  std::optional<Array> weights;
  Array importance = 1;
  if (options.fweights) {
    weights = checked_weights(*options.fweights, "fweights", x);
    check(truth_of(all(*weights == rint(*weights))), Error::Kind::type, "fweights must be whole");
  }
  if (options.aweights) {
    importance = checked_weights(*options.aweights, "aweights", x);
    weights = weights ? *weights * importance : importance;
  }
  const Array ddof = options.ddof.value_or(options.bias ? 0 : 1);
  check(truth_of(floor(ddof) == ddof), Error::Kind::value, "ddof must be whole");
  const Array total = weights ? sum(*weights) : x.size(1);
  const Array freedom = total - (weights ? ddof * sum(*weights * importance) / total : ddof);
  const Array centred = as_type(x - average(x, {.axis = 1, .keepdims = true}, weights), x.dtype());
  Array other = weights ? centred * *weights : centred;
  if (is_complex(x.dtype())) other = conj(other);
  Array result = matmul(centred, transpose(other));
  result *= 1.0 / maximum(freedom, 0.0);
  return result;
}

}  // namespace

Array cov(const Array& m, const CovOptions& options) {
  return operation("cov", [&] { return squeeze(covariance(m, options)); });
}

Array corrcoef(const Array& x, const std::optional<Array>& y, bool rowvar) {
  return operation("corrcoef", [&] {
    const Array c = cov(x, {.y = y, .rowvar = rowvar});
    if (c.ndim() == 0) return Ufunc("divide")({c, c});
    const Array spread = sqrt(real(diagonal(c)));
    const Array ratio = c / laid_along(spread, 0, 2) / spread;
    return map_elements(ratio, ratio.dtype(), [](const Number& r) {
      const auto limit = [](const ir::Expr& part) {
        return ir::clamp(part, like(part, -1), like(part, 1));
      };
      return r.imaginary ? Number(limit(r.real), limit(*r.imaginary)) : Number(limit(r.real));
    });
  });
}

}  // namespace outboard
