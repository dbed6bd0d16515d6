#include "array/numpy.hpp"
#include "array/table.hpp"
#include "outboard/array/reducing.hpp"

namespace outboard::python {
namespace {

Ufunc ufunc_of(Call& c) { return Ufunc(c.get<std::string>("ufunc")); }

UfuncOptions ufunc_options(Call& c) {
  c.ignore({"subok"});
  const bool everywhere = c.given("where").ptr() == Py_True;
  return {
      .out = c.out(), .dtype = c.dtype(), .where = everywhere ? std::nullopt : c.maybe("where")};
}

Tolerance tolerance(Call& c) {
  return {c.get<Array>("rtol", 1e-5), c.get<Array>("atol", 1e-8), c.get("equal_nan", false)};
}

Array clip_call(Call& c) {
  const auto low = c.maybe("a_min");
  const auto high = c.maybe("a_max");
  return clip(c["a"], low ? low : c.maybe("min"), high ? high : c.maybe("max"), c.out());
}

nb::object where_call(Call& c) {
  if (!c.given("x") && !c.given("y")) return to_python(nonzero(c["condition"]));
  if (!c.given("x") || !c.given("y")) c.raise(Error::Kind::value, "give both x and y, or neither.");
  return to_python(where(c["condition"], c["x"], c["y"]));
}

nb::object result_type_call(Call& c) {
  Arrays operands;
  for (const nb::handle item : c.required("arrays_and_dtypes")) {
    const bool is_value = !nb::isinstance<nb::type_object>(item) && PyNumber_Check(item.ptr()) != 0;
    operands.push_back(is_value ? array_from(item) : empty({0}, dtype_from(item)));
  }
  return to_numpy(result_type(operands));
}

}  // namespace

Rows elementwise_rows() {
  return {
      // These take the ufunc's name first.
      {"ufunc.__call__", "ufunc *inputs out where casting order dtype subok signature",
       [](Call& c) { return ufunc_of(c)(c.get<Arrays>("inputs"), ufunc_options(c)); }},
      {"ufunc.outer", "ufunc A B * out where casting order dtype subok signature",
       [](Call& c) { return ufunc_of(c).outer(c["A"], c["B"], ufunc_options(c)); }},
      {"ufunc.at", "ufunc a indices b",
       [](Call& c) { ufunc_of(c).at(c["a"], c.get<std::vector<Index>>("indices"), c.maybe("b")); }},
      {"ufunc.reduce", "ufunc array axis dtype out keepdims initial where",
       [](Call& c) {
         ReduceOptions options = c.reduction();
         if (!c.given("axis")) options.axis = 0;
         return ufunc_of(c).reduce(c["array"], options);
       }},
      {"ufunc.accumulate", "ufunc array axis dtype out",
       [](Call& c) {
         return ufunc_of(c).accumulate(c["array"], {c.get("axis", 0), c.dtype(), c.out()});
       }},

      {"where", "condition x y", [](Call& c) { return where_call(c); }},
      {"clip", "a a_min a_max out * min max", [](Call& c) { return clip_call(c); }},
      {"ndarray.clip", "a min max out", [](Call& c) { return clip_call(c); }},
      {"round around ndarray.round", "a decimals out",
       [](Call& c) { return round(c["a"], c.get("decimals", 0), c.out()); }},
      {"real", "val", [](Call& c) { return real(c["val"]); }},
      {"imag", "val", [](Call& c) { return imag(c["val"]); }},
      {"ndarray.conj ndarray.conjugate", "a", [](Call& c) { return conj(c["a"]); }},
      {"angle", "z deg", [](Call& c) { return angle(c["z"], c.get("deg", false)); }},
      {"sinc", "x", [](Call& c) { return sinc(c["x"]); }},
      {"nan_to_num", "x copy nan posinf neginf",
       [](Call& c) {
         const Array x = c["x"];
         Array clean =
             nan_to_num(x, c.get<Array>("nan", 0.0), c.maybe("posinf"), c.maybe("neginf"));
         if (c.get("copy", true) || x.ndim() == 0) return clean;
         copyto(x, clean);
         return Array(x);
       }},
      {"isclose", "a b rtol atol equal_nan",
       [](Call& c) { return isclose(c["a"], c["b"], tolerance(c)); }},
      {"allclose", "a b rtol atol equal_nan",
       [](Call& c) { return allclose(c["a"], c["b"], tolerance(c)); }},
      {"result_type", "*arrays_and_dtypes", [](Call& c) { return result_type_call(c); }},
  };
}

}  // namespace outboard::python
