#include "outboard/program.hpp"

#include "outboard/pde/operator.hpp"
#include "pde/operator_data.hpp"
#include "pde/point_checks.hpp"
#include "pde/signature.hpp"
#include "program/state.hpp"

// The program behind an operator.

namespace outboard::pde {

using namespace detail;

Program<Operator> Operator::program() const {
  const LoweredOperator& op = data_->executable.lowered();
  // No call has chosen these yet, and they only serve estimates.
  const RunValues run{.time_m = 0, .time_M = 0, .dt = 1};
  return {*this, outboard::program::first_state(
                     {"operator",
                      {.program = op.program, .lines = op.lines, .is_operator = true},
                      {op.parameters.scalar_values(run)},
                      data_->device,
                      signature_of(op),
                      [data = data_] { return forms_of(*data); },
                      point_checks(op)})};
}

Operator::Operator(const Operator& original, const outboard::detail::StatePointer& state) {
  const OperatorData& data = *original.data_;
  data_ = std::make_shared<OperatorData>(
      OperatorData{data.equations, data.named, data.device,
                   Executable(data.equations, {}, {}, state->schedule()), state->schedule()});
}

}  // namespace outboard::pde
