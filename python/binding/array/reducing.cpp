#include "outboard/array/reducing.hpp"

#include "array/table.hpp"

namespace outboard::python {
namespace {

template <Array (*reduce)(const Array&, const ReduceOptions&)>
constexpr auto reduction = [](Call& c) { return reduce(c["a"], c.reduction()); };

template <Array (*reduce)(const Array&, const ReduceOptions&, const Array&)>
constexpr auto spread = [](Call& c) {
  return reduce(c["a"], c.reduction(), c.get("correction", c.get<Array>("ddof", 0)));
};

template <Array (*accumulate)(const Array&, const AccumulateOptions&)>
constexpr auto accumulation =
    [](Call& c) { return accumulate(c["a"], {c.maybe<int>("axis"), c.dtype(), c.out()}); };

nb::object gradient_call(Call& c) {
  const Arrays slopes =
      gradient(c["f"], {c.get<Arrays>("varargs"), c.axes(), c.get("edge_order", 1)});
  return slopes.size() == 1 ? to_python(slopes[0]) : to_python(slopes);
}

Overlap overlap(Call& c, Overlap otherwise) {
  return c.given("mode") ? c.choice<Overlap>("mode", {"full", "same", "valid"}) : otherwise;
}

std::pair<Array, Array> histogram_call(Call& c) {
  if (c.given("bins") && nb::isinstance<nb::str>(c.given("bins"))) {
    c.raise(Error::Kind::unsupported, "a rule for bins is not supported. Give a count or edges.");
  }
  HistogramOptions options{.bins = c.get<Array>("bins", 10),
                           .density = c.get("density", false),
                           .weights = c.maybe("weights")};
  if (const auto ends = c.maybe<Arrays>("range")) {
    if (ends->size() != 2) c.raise(Error::Kind::value, "range must be two numbers.");
    options.range = {ends->front(), ends->back()};
  }
  return histogram(c["a"], options);
}

}  // namespace

Rows reducing_rows() {
  constexpr const char* of_sum = "a axis dtype out keepdims initial where";
  constexpr const char* of_min = "a axis out keepdims initial where";
  constexpr const char* of_any = "a axis out keepdims * where";
  constexpr const char* of_mean = "a axis dtype out keepdims * where";
  constexpr const char* of_var = "a axis dtype out ddof keepdims * where mean correction";
  constexpr const char* of_argmin = "a axis out * keepdims";
  return {
      {"sum ndarray.sum", of_sum, reduction<sum>},
      {"prod ndarray.prod", of_sum, reduction<prod>},
      {"min amin ndarray.min", of_min, reduction<min>},
      {"max amax ndarray.max", of_min, reduction<max>},
      {"ptp", "a axis out keepdims", reduction<ptp>},
      {"any ndarray.any", of_any, reduction<any>},
      {"all ndarray.all", of_any, reduction<all>},
      {"count_nonzero", "a axis * keepdims", reduction<count_nonzero>},
      {"mean ndarray.mean", of_mean, reduction<mean>},
      {"var ndarray.var", of_var, spread<var>},
      {"std ndarray.std", of_var, spread<stddev>},
      {"argmin ndarray.argmin", of_argmin, reduction<argmin>},
      {"argmax ndarray.argmax", of_argmin, reduction<argmax>},
      {"average", "a axis weights returned * keepdims",
       [](Call& c) { return average(c["a"], c.reduction(), c.maybe("weights")); }},

      {"nansum", of_sum, reduction<nansum>},
      {"nanprod", of_sum, reduction<nanprod>},
      {"nanmin", of_min, reduction<nanmin>},
      {"nanmax", of_min, reduction<nanmax>},
      {"nanmean", of_mean, reduction<nanmean>},
      {"nanvar", of_var, spread<nanvar>},
      {"nanstd", of_var, spread<nanstd>},
      {"nanargmin", of_argmin, reduction<nanargmin>},
      {"nanargmax", of_argmin, reduction<nanargmax>},

      {"array_equal", "a1 a2 equal_nan",
       [](Call& c) { return array_equal(c["a1"], c["a2"], c.get("equal_nan", false)); }},
      {"trace ndarray.trace", "a offset axis1 axis2 dtype out",
       [](Call& c) {
         return trace(c["a"], c.get<Array>("offset", 0), c.get("axis1", 0), c.get("axis2", 1),
                      c.dtype());
       }},
      {"cumsum ndarray.cumsum", "a axis dtype out", accumulation<cumsum>},
      {"cumprod ndarray.cumprod", "a axis dtype out", accumulation<cumprod>},
      {"diff", "a n axis prepend append",
       [](Call& c) {
         return diff(c["a"],
                     {c.get("n", 1), c.get("axis", -1), c.maybe("prepend"), c.maybe("append")});
       }},
      {"gradient", "f *varargs axis edge_order", [](Call& c) { return gradient_call(c); }},
      {"trapezoid", "y x dx axis",
       [](Call& c) {
         return trapezoid(c["y"], c.maybe("x"), c.get<Array>("dx", 1.0), c.get("axis", -1));
       }},
      {"cross", "a b axisa axisb axisc axis",
       [](Call& c) { return cross(c["a"], c["b"], c.get("axis", -1)); }},
      {"polyval", "p x", [](Call& c) { return polyval(c["p"], c["x"]); }},
      {"convolve", "a v mode",
       [](Call& c) { return convolve(c["a"], c["v"], overlap(c, Overlap::full)); }},
      {"correlate", "a v mode",
       [](Call& c) { return correlate(c["a"], c["v"], overlap(c, Overlap::valid)); }},
      {"cov", "m y rowvar bias ddof fweights aweights * dtype",
       [](Call& c) {
         return cov(c["m"], {c.maybe("y"), c.get("rowvar", true), c.get("bias", false),
                             c.maybe("ddof"), c.maybe("fweights"), c.maybe("aweights"), c.dtype()});
       }},
      {"corrcoef", "x y rowvar * dtype",
       [](Call& c) { return corrcoef(c["x"], c.maybe("y"), c.get("rowvar", true)); }},
      {"histogram", "a bins range density weights", [](Call& c) { return histogram_call(c); }},
      {"bincount", "x weights minlength",
       [](Call& c) { return bincount(c["x"], c.maybe("weights"), c.get<Array>("minlength", 0)); }},
      {"searchsorted ndarray.searchsorted", "a v side sorter",
       [](Call& c) {
         return searchsorted(c["a"], c["v"], c.choice<Side>("side", {"left", "right"}));
       }},
      {"digitize", "x bins right",
       [](Call& c) { return digitize(c["x"], c["bins"], c.get("right", false)); }},
      {"interp", "x xp fp left right period",
       [](Call& c) { return interp(c["x"], c["xp"], c["fp"], c.maybe("left"), c.maybe("right")); }},
      {"nonzero ndarray.nonzero", "a", [](Call& c) { return nonzero(c["a"]); }},
      {"flatnonzero", "a", [](Call& c) { return flatnonzero(c["a"]); }},
      {"argwhere", "a", [](Call& c) { return argwhere(c["a"]); }},
  };
}

}  // namespace outboard::python
