#include "outboard/array/shape.hpp"

#include <algorithm>

#include "array/table.hpp"

namespace outboard::python {
namespace {

/// A method such as `reshape` takes its numbers one by one, or as one sequence.
nb::object spread_or_packed(Call& c, std::string_view parameter) {
  const nb::handle given = c.required(parameter);
  return nb::len(given) == 1 ? nb::object(given[0]) : nb::borrow(given);
}

Array reshape_call(Call& c, nb::handle sizes) {
  auto shape = from_python<Arrays>(sizes, "shape");
  const Order order = c.get("order", Order::c);
  if (order == Order::keep) c.raise(Error::Kind::value, "the order must be 'C' or 'F'.");
  if (order == Order::c) return reshape(c["a"], shape);
  std::ranges::reverse(shape);
  return transpose(reshape(transpose(c["a"]), shape));
}

template <Array (*raise_rank)(const Array&)>
constexpr auto at_least = [](Call& c) {
  auto arrays = c.get<Arrays>("arys");
  for (Array& array : arrays) array = raise_rank(array);
  return arrays.size() == 1 ? to_python(arrays[0]) : to_python(arrays);
};

template <Arrays (*into_sections)(const Array&, int, int)>
constexpr auto splitting = [](Call& c) -> nb::object {
  constexpr std::string_view parts = "indices_or_sections";
  const int axis = c.get("axis", 0);
  const bool is_count = !is_sequence(c.required(parts)) && c[parts].ndim() == 0;
  return nb::list(to_python(is_count ? into_sections(c["ary"], c.get<int>(parts), axis)
                                     : split_at(c["ary"], c.get<Arrays>(parts), axis)));
};

JoinOptions joining(Call& c) { return {c.axis_or(0), c.dtype(), c.out()}; }

Margins margins(Call& c, std::string_view parameter) {
  const auto items = c.get<std::vector<nb::object>>(parameter);
  std::vector<Arrays> rows;
  bool is_flat = true;
  for (const nb::object& item : items) {
    rows.push_back(from_python<Arrays>(item, parameter));
    is_flat = is_flat && !is_sequence(item) && array_from(item).ndim() == 0;
  }
  if (is_flat && rows.size() == 2) return {{rows[0][0], rows[1][0]}};
  Margins pairs;
  for (const Arrays& row : rows) {
    if (row.empty() || row.size() > 2 || (is_flat && rows.size() > 2)) {
      c.raise(Error::Kind::value,
              std::string(parameter) + " must be a number, a pair, or a pair for each axis.");
    }
    pairs.emplace_back(row.front(), row.back());
  }
  return pairs;
}

Array pad_call(Call& c) {
  const nb::handle word = c.given("mode");
  if (word && (!nb::isinstance<nb::str>(word) || word.equal(nb::str("median")))) {
    c.raise(Error::Kind::unsupported, "this mode is not supported. Use 'mean' or 'edge'.");
  }
  const auto mode =
      c.choice<PadMode>("mode", {"constant", "edge", "wrap", "reflect", "symmetric", "linear_ramp",
                                 "maximum", "minimum", "mean", "empty"});
  const std::string_view values = mode == PadMode::linear_ramp ? "end_values" : "constant_values";
  const bool has_values =
      (mode == PadMode::constant || mode == PadMode::linear_ramp) && c.given(values);
  return pad(c["array"], margins(c, "pad_width"), mode,
             has_values ? margins(c, values) : Margins{{0, 0}});
}

}  // namespace

Rows shape_rows() {
  return {
      {"reshape", "a shape order * copy",
       [](Call& c) { return reshape_call(c, c.required("shape")); }},
      {"ndarray.reshape", "a *shape order copy",
       [](Call& c) { return reshape_call(c, spread_or_packed(c, "shape")); }},
      {"transpose permute_dims", "a axes",
       [](Call& c) { return transpose(c["a"], c.axes("axes")); }},
      {"ndarray.transpose", "a *axes",
       [](Call& c) {
         const nb::object axes = spread_or_packed(c, "axes");
         if (axes.is_none() || nb::len(c.given("axes")) == 0) return transpose(c["a"]);
         return transpose(c["a"], std::optional(from_python<std::vector<int>>(axes, "axes")));
       }},
      {"matrix_transpose", "x", [](Call& c) { return swapaxes(c["x"], -1, -2); }},
      {"swapaxes ndarray.swapaxes", "a axis1 axis2",
       [](Call& c) { return swapaxes(c["a"], c.get<int>("axis1"), c.get<int>("axis2")); }},
      {"moveaxis", "a source destination",
       [](Call& c) { return moveaxis(c["a"], c.axes("source"), c.axes("destination")); }},
      {"squeeze ndarray.squeeze", "a axis", [](Call& c) { return squeeze(c["a"], c.axes()); }},
      {"expand_dims", "a axis", [](Call& c) { return expand_dims(c["a"], c.axes()); }},
      {"atleast_1d", "*arys", at_least<atleast_1d>},
      {"atleast_2d", "*arys", at_least<atleast_2d>},
      {"atleast_3d", "*arys", at_least<atleast_3d>},
      {"flip", "m axis", [](Call& c) { return flip(c["m"], c.axes()); }},
      {"fliplr", "m", [](Call& c) { return fliplr(c["m"]); }},
      {"flipud", "m", [](Call& c) { return flipud(c["m"]); }},
      {"rot90", "m k axes",
       [](Call& c) {
         const auto axes = c.get("axes", std::vector{0, 1});
         if (axes.size() != 2) c.raise(Error::Kind::value, "axes must be two numbers.");
         return rot90(c["m"], c.get("k", 1), axes[0], axes[1]);
       }},
      {"diagonal ndarray.diagonal", "a offset axis1 axis2",
       [](Call& c) {
         return diagonal(c["a"], c.get<Array>("offset", 0), c.get("axis1", 0), c.get("axis2", 1));
       }},
      {"broadcast_to", "array shape subok",
       [](Call& c) { return broadcast_to(c["array"], c.get<Arrays>("shape")); }},
      {"broadcast_arrays", "*args subok",
       [](Call& c) { return broadcast_arrays(c.get<Arrays>("args")); }},
      {"split", "ary indices_or_sections axis", splitting<split>},
      {"array_split", "ary indices_or_sections axis", splitting<array_split>},
      {"ravel ndarray.ravel", "a order",
       [](Call& c) { return ravel(c["a"], c.get("order", Order::c)); }},
      {"ndarray.flatten", "a order",
       [](Call& c) { return flatten(c["a"], c.get("order", Order::c)); }},
      {"diag", "v k", [](Call& c) { return diag(c["v"], c.get<Array>("k", 0)); }},
      {"fill_diagonal", "a val wrap", [](Call& c) { fill_diagonal(c["a"], c["val"]); }},
      {"triu", "m k", [](Call& c) { return triu(c["m"], c.get<Array>("k", 0)); }},
      {"tril", "m k", [](Call& c) { return tril(c["m"], c.get<Array>("k", 0)); }},

      {"concatenate concat", "arrays axis out * dtype casting",
       [](Call& c) { return concatenate(c.get<Arrays>("arrays"), joining(c)); }},
      {"stack", "arrays axis out * dtype casting",
       [](Call& c) { return stack(c.get<Arrays>("arrays"), joining(c)); }},
      {"hstack", "tup * dtype casting",
       [](Call& c) { return hstack(c.get<Arrays>("tup"), c.dtype()); }},
      {"vstack", "tup * dtype casting",
       [](Call& c) { return vstack(c.get<Arrays>("tup"), c.dtype()); }},
      {"dstack", "tup", [](Call& c) { return dstack(c.get<Arrays>("tup")); }},
      {"column_stack", "tup", [](Call& c) { return column_stack(c.get<Arrays>("tup")); }},
      {"append", "arr values axis",
       [](Call& c) { return append(c["arr"], c["values"], c.maybe<int>("axis")); }},

      {"roll", "a shift axis",
       [](Call& c) { return roll(c["a"], c.get<Arrays>("shift"), c.axes()); }},
      {"repeat ndarray.repeat", "a repeats axis",
       [](Call& c) { return repeat(c["a"], c["repeats"], c.maybe<int>("axis")); }},
      {"tile", "A reps", [](Call& c) { return tile(c["A"], c.get<Arrays>("reps")); }},
      {"pad", "array pad_width mode * constant_values end_values stat_length reflect_type",
       [](Call& c) { return pad_call(c); }},
      {"take ndarray.take", "a indices axis out mode",
       [](Call& c) {
         return take(c["a"], c["indices"], c.maybe<int>("axis"),
                     c.choice<OutOfRange>("mode", {"raise", "wrap", "clip"}));
       }},
      {"take_along_axis", "arr indices axis",
       [](Call& c) {
         const auto axis = c.axis_or(-1);
         return take_along_axis(axis ? c["arr"] : ravel(c["arr"]), c["indices"], axis.value_or(0));
       }},
      {"unravel_index", "indices shape order",
       [](Call& c) { return unravel_index(c["indices"], c.get<Arrays>("shape")); }},
  };
}

}  // namespace outboard::python
