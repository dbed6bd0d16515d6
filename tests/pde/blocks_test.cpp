// What becomes of a field in block floating point. tests/python/test_storage.py checks the values.

#include <gtest/gtest.h>

#include "compile/cpu_pipeline.hpp"
#include "helpers/program.hpp"
#include "ir/interpreter.hpp"
#include "outboard/pde.hpp"
#include "pde/operator_data.hpp"
#include "pde/steps.hpp"

namespace outboard::test {
namespace {

using namespace pde;

const pde::detail::LoweredOperator& lowering_of(const Operator& op) {
  return pde::detail::Internals::data(op).executable.lowered();
}

ir::Program optimized(const Operator& op) {
  return compile::optimize_for_cpu(lowering_of(op).program, {.vector_bytes = 32, .has_fma = true});
}

TEST(Blocks, SavingStepsIsTiledInTime) {
  for (const std::size_t rank : {2, 3}) {
    const Grid grid({.shape = std::vector<std::int64_t>(rank, 70)});
    const TimeFunction u("u", grid, {.time_order = 2, .space_order = 4});
    const TimeFunction saved("saved", grid, {.save = 20, .storage = "bfp16"});
    const SparseTimeFunction source("source", grid, {.npoint = 1, .nt = 20});
    for (const bool copies : {true, false}) {
      std::vector<Eq> equations{Eq(u.forward(), solve(u.dt2() - u.laplace(), u.forward())),
                                Eq(saved, copies ? Expr(u) : u.laplace())};
      for (const Eq& injection : source.inject(u.forward(), source)) equations.push_back(injection);
      const ir::Program program = optimized(Operator(equations));
      EXPECT_EQ(occurrences(program, "pipelined"), 1);
      EXPECT_EQ(occurrences(program, "strip_reach") > 0, rank == 3)
          << "along all axes but the last";
      EXPECT_EQ(occurrences(program, "alloc level"), copies ? 0 : 1);
    }
  }
}

TEST(Blocks, StoresInALevelShareAnEncodingAndStayInBounds) {
  const Grid grid({.shape = {6, 11}, .dtype = DType::float64});
  const auto axes = grid.dimensions();
  const Expr t = grid.time_dim();
  const TimeFunction u("u", grid, {.save = 3, .storage = "bint16"});
  const Operator op({Eq(u.forward(), u[{t, axes[0], axes[1] + 1}] + 2),
                     Eq(u[{t + 1, 0, axes[1]}], u[{t + 1, 1, axes[1] - 1}])});
  EXPECT_EQ(occurrences(lowering_of(op).program, "reduce(min"), 1);

  const auto run = pde::detail::choose_steps(lowering_of(op), {}, {}, {});
  ir::interpret(optimized(op), lowering_of(op).parameters.arguments(run));
  const View<double> values = u.data<double>();
  EXPECT_NEAR(values(2, 3, 9), 4, 1e-4);
  EXPECT_NEAR(values(2, 3, 10), 2, 1e-4) << "beyond the row lies zero, not its bias";
  EXPECT_NEAR(values(2, 0, 0), 0, 1e-4);
  EXPECT_NEAR(values(2, 0, 10), 4, 1e-4);
}

}  // namespace
}  // namespace outboard::test
