#include "array/table.hpp"
#include "outboard/array/fft.hpp"
#include "outboard/array/linalg.hpp"

namespace outboard::python {
namespace {

template <Array (*product)(const Array&, const Array&)>
constexpr auto of_two = [](Call& c) { return product(c["a"], c["b"]); };

Array tensordot_call(Call& c) {
  const nb::handle axes = c.given("axes");
  if (!axes || !is_sequence(axes)) return tensordot(c["a"], c["b"], c.get("axes", 2));
  const auto lists = c.get<std::vector<std::vector<int>>>("axes");
  if (lists.size() != 2) c.raise(Error::Kind::value, "axes must be a number or a pair.");
  return tensordot(c["a"], c["b"], lists[0], lists[1]);
}

Array einsum_call(Call& c) {
  c.ignore({"optimize"});
  if (!nb::isinstance<nb::str>(c.required("subscripts"))) {
    c.raise(Error::Kind::unsupported, "lists of axes are not supported. Give a string: 'ij,j->i'.");
  }
  auto operands = c.get<Arrays>("operands");
  if (const auto dtype = c.dtype()) {
    for (Array& operand : operands) operand = asarray(operand, dtype);
  }
  return einsum(c.get<std::string>("subscripts"), operands);
}

template <Array (*arrange)(const Array&, std::optional<int>)>
constexpr auto sorting = [](Call& c) {
  c.ignore({"kind", "stable"});
  return arrange(c["a"], c.axis_or(-1));
};

linalg::Order norm_order(Call& c) {
  const nb::handle order = c.given("ord");
  if (!order || order.is_none()) return {};
  if (nb::isinstance<nb::str>(order)) return c.get<std::string>("ord");
  if (nb::isinstance<Array>(order) && c["ord"].dtype() == DType::int64) {
    return static_cast<double>(c.get<int>("ord"));
  }
  return static_cast<double>(nb::float_(order));
}

std::string scaling(Call& c) { return c.get<std::string>("norm", "backward"); }

template <Array (*transform)(const Array&, const fft::Along&)>
constexpr auto along =
    [](Call& c) { return transform(c["a"], {c.maybe("n"), c.get("axis", -1), scaling(c)}); };

template <Array (*transform)(const Array&, const fft::Over&)>
constexpr auto over =
    [](Call& c) { return transform(c["a"], {c.maybe<Arrays>("s"), c.axes("axes"), scaling(c)}); };

}  // namespace

Rows library_rows() {
  constexpr const char* of_sort = "a axis kind order * stable";
  constexpr const char* of_axis = "a n axis norm out";
  constexpr const char* of_axes = "a s axes norm out";
  return {
      {"matmul", "a b out * axes axis keepdims casting order dtype subok signature",
       of_two<matmul>},
      {"dot ndarray.dot", "a b out", of_two<dot>},
      {"vdot", "a b", of_two<vdot>},
      {"inner", "a b", of_two<inner>},
      {"outer", "a b out", of_two<outer>},
      {"kron", "a b", of_two<kron>},
      {"tensordot", "a b axes", [](Call& c) { return tensordot_call(c); }},
      {"einsum", "subscripts *operands out optimize dtype order casting",
       [](Call& c) { return einsum_call(c); }},

      {"sort", of_sort, sorting<sort>},
      {"argsort ndarray.argsort", of_sort, sorting<argsort>},
      {"ndarray.sort", of_sort, [](Call& c) { set(c["a"], {ellipsis}, sorting<sort>(c)); }},
      {"median", "a axis out overwrite_input keepdims",
       [](Call& c) {
         c.ignore({"overwrite_input"});
         return median(c["a"], c.axes(), c.get("keepdims", false));
       }},

      {"linalg.norm", "x ord axis keepdims",
       [](Call& c) {
         return linalg::norm(c["x"], norm_order(c), c.axes(), c.get("keepdims", false));
       }},
      {"linalg.solve", "a b", of_two<linalg::solve>},
      {"linalg.inv", "a", [](Call& c) { return linalg::inv(c["a"]); }},
      {"linalg.cholesky", "a * upper",
       [](Call& c) { return linalg::cholesky(c["a"], c.get("upper", false)); }},
      {"linalg.det", "a", [](Call& c) { return linalg::det(c["a"]); }},
      {"linalg.matrix_power", "a n", [](Call& c) { return linalg::matrix_power(c["a"], c["n"]); }},

      {"fft.fft", of_axis, along<fft::fft>},
      {"fft.ifft", of_axis, along<fft::ifft>},
      {"fft.rfft", of_axis, along<fft::rfft>},
      {"fft.irfft", of_axis, along<fft::irfft>},
      {"fft.hfft", of_axis, along<fft::hfft>},
      {"fft.ihfft", of_axis, along<fft::ihfft>},
      {"fft.fft2", of_axes, over<fft::fft2>},
      {"fft.ifft2", of_axes, over<fft::ifft2>},
      {"fft.rfft2", of_axes, over<fft::rfft2>},
      {"fft.irfft2", of_axes, over<fft::irfft2>},
      {"fft.fftn", of_axes, over<fft::fftn>},
      {"fft.ifftn", of_axes, over<fft::ifftn>},
      {"fft.rfftn", of_axes, over<fft::rfftn>},
      {"fft.irfftn", of_axes, over<fft::irfftn>},
      {"fft.fftfreq", "n d device",
       [](Call& c) { return fft::fftfreq(c["n"], c.get<Array>("d", 1.0)); }},
      {"fft.rfftfreq", "n d device",
       [](Call& c) { return fft::rfftfreq(c["n"], c.get<Array>("d", 1.0)); }},
      {"fft.fftshift", "x axes", [](Call& c) { return fft::fftshift(c["x"], c.axes("axes")); }},
      {"fft.ifftshift", "x axes", [](Call& c) { return fft::ifftshift(c["x"], c.axes("axes")); }},
  };
}

}  // namespace outboard::python
