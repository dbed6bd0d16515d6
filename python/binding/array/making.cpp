#include "array/build.hpp"
#include "array/table.hpp"

namespace outboard::python {
namespace {

DType type_or_double(Call& c) { return c.dtype().value_or(DType::float64); }

template <Array (*make)(const Arrays&, DType, Order)>
constexpr auto shaped = [](Call& c) {
  return make(c.get<Arrays>("shape"), type_or_double(c), c.get("order", Order::c));
};

LikeOptions like_options(Call& c) {
  c.ignore({"subok"});
  return {c.dtype(), c.get("order", Order::keep), c.maybe<Arrays>("shape")};
}

/// Gives back the very object where NumPy would.
nb::object as_array(Call& c, nb::handle object, Order order, std::optional<bool> copies) {
  c.ignore({"subok"});
  const Array given = array_from(object, c.dtype());
  const Array ordered = asarray(given, {}, order);
  const bool is_same =
      nb::isinstance<Array>(object) && ordered.value() == nb::inst_ptr<Array>(object)->value();
  if (copies.value_or(false) && !is_sequence(object)) return to_python(copy(ordered));
  return is_same ? nb::borrow(object) : to_python(ordered);
}

nb::object array_call(Call& c) {
  const std::optional<bool> copies = c.given("copy") ? c.maybe<bool>("copy") : true;
  nb::object result = as_array(c, c.required("object"), c.get("order", Order::keep), copies);
  const int rank = c.get("ndmin", 0);
  Array padded = array_from(result);
  if (padded.ndim() >= rank) return result;
  while (padded.ndim() < rank) padded = get(padded, {newaxis});
  return to_python(padded);
}

nb::object contiguous(Call& c, Order order) {
  nb::object result = as_array(c, c.required("a"), order, {});
  const Array elements = array_from(result);
  return elements.ndim() == 0 ? to_python(get(elements, {newaxis})) : result;
}

nb::object astype_call(Call& c) {
  c.ignore({"subok"});
  const Array x = c["x"];
  const auto dtype = c.get<DType>("dtype");
  const Order order = c.get("order", Order::keep);
  if (!c.get("copy", true) && !array::is_scalar(x)) return as_array(c, c.given("x"), order, {});
  const Array converted = astype(x, dtype);
  return to_python(order == Order::keep ? converted : asarray(converted, {}, order));
}

Array arange_call(Call& c) {
  const auto start = c.maybe("start");
  const auto stop = c.maybe("stop");
  const auto step = c.get<Array>("step", 1);
  if (start && stop) return arange(*start, *stop, step, c.dtype());
  return arange(0, stop ? *stop : c["start"], step, c.dtype());
}

SpacingOptions spacing(Call& c) { return {c.get("endpoint", true), c.dtype(), c.get("axis", 0)}; }

nb::object linspace_call(Call& c) {
  const auto count = c.get<Array>("num", 50);
  const SpacingOptions options = spacing(c);
  const Array points = linspace(c["start"], c["stop"], count, options);
  if (!c.get("retstep", false)) return to_python(points);
  return to_python(Arrays{points, linspace_step(c["start"], c["stop"], count, options.endpoint)});
}

nb::object grid_call(Call& c, bool is_open) {
  const auto slices = c.get<std::vector<Slice>>("key");
  const bool is_single = !is_sequence(c.given("key"));
  if (is_open) return is_single ? to_python(ogrid(slices)[0]) : to_python(ogrid(slices));
  return to_python(is_single ? get(mgrid(slices), {Array(0)}) : mgrid(slices));
}

}  // namespace

Rows making_rows() {
  constexpr const char* of_shape = "shape dtype order * device like";
  constexpr const char* of_model = "a dtype order subok shape * device";
  return {
      {"empty", of_shape, shaped<empty>},
      {"ndarray", "shape dtype buffer offset strides order", shaped<empty>},
      {"zeros", of_shape, shaped<zeros>},
      {"ones", of_shape, shaped<ones>},
      {"full", "shape fill_value dtype order * device like",
       [](Call& c) {
         return full(c.get<Arrays>("shape"), c["fill_value"], c.dtype(), c.get("order", Order::c));
       }},
      {"empty_like", "prototype dtype order subok shape * device",
       [](Call& c) { return empty_like(c["prototype"], like_options(c)); }},
      {"zeros_like", of_model, [](Call& c) { return zeros_like(c["a"], like_options(c)); }},
      {"ones_like", of_model, [](Call& c) { return ones_like(c["a"], like_options(c)); }},
      {"full_like", "a fill_value dtype order subok shape * device",
       [](Call& c) { return full_like(c["a"], c["fill_value"], like_options(c)); }},

      {"array", "object dtype * copy order subok ndmin ndmax like",
       [](Call& c) { return array_call(c); }},
      {"asarray asanyarray", "a dtype order * device copy like",
       [](Call& c) {
         return as_array(c, c.required("a"), c.get("order", Order::keep), c.maybe<bool>("copy"));
       }},
      {"ascontiguousarray", "a dtype * like", [](Call& c) { return contiguous(c, Order::c); }},
      {"asfortranarray", "a dtype * like", [](Call& c) { return contiguous(c, Order::fortran); }},
      {"copy", "a order subok",
       [](Call& c) {
         c.ignore({"subok"});
         return copy(asarray(c["a"]), c.get("order", Order::keep));
       }},
      {"ndarray.copy", "a order",
       [](Call& c) {
         const Order order = c.get("order", Order::c);
         return array::is_scalar(c["a"]) ? c["a"] : copy(c["a"], order);
       }},
      {"astype", "x dtype * copy device", [](Call& c) { return astype_call(c); }},
      {"ndarray.astype", "x dtype order casting subok copy",
       [](Call& c) { return astype_call(c); }},
      {"copyto", "dst src casting where",
       [](Call& c) { copyto(c["dst"], c["src"], c.maybe("where")); }},
      {"ndarray.fill", "a value",
       [](Call& c) {
         if (c["value"].ndim() != 0) c.raise(Error::Kind::value, "the value must be a number.");
         set(c["a"], {ellipsis}, c["value"]);
       }},

      {"arange", "start stop step dtype * device like", [](Call& c) { return arange_call(c); }},
      {"linspace", "start stop num endpoint retstep dtype axis * device",
       [](Call& c) { return linspace_call(c); }},
      {"logspace", "start stop num endpoint base dtype axis",
       [](Call& c) {
         return logspace(c["start"], c["stop"], c.get<Array>("num", 50), c.get<Array>("base", 10.0),
                         spacing(c));
       }},
      {"meshgrid", "*xi copy sparse indexing",
       [](Call& c) {
         return meshgrid(c.get<Arrays>("xi"), {c.choice<Indexing>("indexing", {"xy", "ij"}),
                                               c.get("sparse", false), c.get("copy", true)});
       }},
      {"mgrid", "key", [](Call& c) { return grid_call(c, false); }},
      {"ogrid", "key", [](Call& c) { return grid_call(c, true); }},
      {"indices", "dimensions dtype sparse",
       [](Call& c) { return indices(c.get<Arrays>("dimensions"), c.get("dtype", DType::int64)); }},

      {"eye", "N M k dtype order * device like",
       [](Call& c) {
         const Array matrix = eye(c["N"], c.maybe("M"), c.get<Array>("k", 0), type_or_double(c));
         return asarray(matrix, {}, c.get("order", Order::keep));
       }},
      {"identity", "n dtype * like", [](Call& c) { return identity(c["n"], type_or_double(c)); }},
      {"tri", "N M k dtype * like",
       [](Call& c) { return tri(c["N"], c.maybe("M"), c.get<Array>("k", 0), type_or_double(c)); }},
      {"triu_indices", "n k m",
       [](Call& c) { return triu_indices(c["n"], c.get<Array>("k", 0), c.maybe("m")); }},
      {"tril_indices", "n k m",
       [](Call& c) { return tril_indices(c["n"], c.get<Array>("k", 0), c.maybe("m")); }},
  };
}

}  // namespace outboard::python
