#include "pde/magnitudes.hpp"

#include <tuple>
#include <utility>

#include "compile/gpu_pipeline.hpp"
#include "ir/build.hpp"
#include "support/memo.hpp"

namespace outboard::pde::detail {
namespace {

using namespace ir;

enum class Reduction : std::uint8_t { largest, sum_of_powers };

/// Takes the first element, the end, the buffer's size, and for a sum the unit and the order.
ir::Program program_for(Reduction reduction, Type type) {
  const Symbol first("first", Type::i64);
  const Symbol end("end", Type::i64);
  const Symbol size("size", Type::i64);
  const Symbol values("values", type);
  const Symbol i("i", Type::i64);
  ir::Program program{.scalars = {first, end, size},
                      .buffers = {{values, {size}}},
                      .assumptions = {at_most(0, first), at_most(end, size)}};
  const Type real = reduction == Reduction::largest && is_real(type) ? type : Type::f64;
  ir::Expr term = op(OpCode::abs, {convert(load(values, {i}), real)});
  if (reduction == Reduction::sum_of_powers) {
    const ir::Expr scaled = term / program.scalars.emplace_back("unit", real);
    const ir::Expr order = program.scalars.emplace_back("order", real);
    term = select(
        equal(order, number(1, real)), scaled,
        select(equal(order, number(2, real)), scaled * scaled, op(OpCode::pow, {scaled, order})));
  }
  const Symbol total("total", real);
  const OpCode join = reduction == Reduction::largest ? OpCode::max : OpCode::add;
  program.body = {Let{total, reduce(join, {i, first, end}, term)}, Result{0, {}, {total}}};
  return program;
}

const runtime::GpuKernel& reducing_kernel(Reduction reduction, DType dtype,
                                          runtime::Accelerator& accelerator) {
  // Never destroyed, as the drivers may be gone by then.
  static const auto* const kernels =
      new Memo<std::tuple<Reduction, DType, runtime::Accelerator*>, runtime::GpuKernel>;
  return kernels->get({reduction, dtype, &accelerator}, [&] {
    return compile::compile_for_gpu(program_for(reduction, type_of(dtype)), accelerator);
  });
}

double reduce_around(const runtime::GpuKernel& kernel, const Field& field,
                     const std::vector<analysis::Interval>& box, const std::vector<double>& more) {
  std::int64_t first = 0;
  std::int64_t end = 1;
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    first += box[axis].low * field.strides()[axis];
    end += box[axis].high * field.strides()[axis];
  }
  runtime::GpuArguments arguments{
      {Value::of_integer(first), Value::of_integer(end), Value::of_integer(end)},
      {field.residence()}};
  for (const double value : more) arguments.scalars.push_back(Value::of_real(value, Type::f64));
  double total = 0;
  kernel.run(arguments, {},
             [&](auto /*site*/, auto /*buffers*/, auto values) { total = values[0].real; });
  return total;
}

}  // namespace

double largest_around(const Field& field, const std::vector<analysis::Interval>& box,
                      runtime::Accelerator& accelerator) {
  // The largest of nothing is minus infinity.
  const double largest =
      reduce_around(reducing_kernel(Reduction::largest, field.dtype, accelerator), field, box, {});
  return largest < 0 ? 0 : largest;
}

void prepare_largest(DType dtype, runtime::Accelerator& accelerator) {
  reducing_kernel(Reduction::largest, dtype, accelerator);
}

double sum_of_powers_around(const Field& field, const std::vector<analysis::Interval>& box,
                            double unit, double order, runtime::Accelerator& accelerator) {
  return reduce_around(reducing_kernel(Reduction::sum_of_powers, field.dtype, accelerator), field,
                       box, {unit, order});
}

}  // namespace outboard::pde::detail
