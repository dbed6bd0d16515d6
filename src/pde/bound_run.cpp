#include "pde/bound_run.hpp"

#include <algorithm>

#include "pde/application.hpp"
#include "program/state.hpp"
#include "runtime/cluster/group.hpp"
#include "support/error.hpp"

namespace outboard::pde::detail {

BoundRun bind_run(const Operator& op, const ApplyOptions& options) {
  const OperatorData& data = Internals::data(op);
  Parameters parameters = data.executable.lowered().parameters;
  if (runtime::Group::of(parameters.grid()->comm) != nullptr) {
    fail(Error::Kind::unsupported, {},
         "an array cannot stand for a field that is spread over ranks.\n"
         "Give the Grid `comm=MPI.COMM_SELF`.");
  }
  if (!parameters.split_fields().empty()) {
    fail(Error::Kind::unsupported, {},
         "an array cannot stand for {}, which is stored in blocks.\nLeave out its `storage`.",
         parameters.split_fields()[0]->title());
  }
  const Preparation prepared(data, options, {});
  if (!prepared.is_usual()) {
    fail(Error::Kind::unsupported, {},
         "a replacement differs in shape or layout from the operator's own field.\n"
         "Make an operator for that field.");
  }

  program::Origin origin = *state_of(op.program())->origin;
  const std::vector<ir::Value> values = parameters.scalar_values(prepared.run);
  origin.example.scalars = values;
  BoundRun bound{program::first_state(std::move(origin))};
  for (const FieldPointer& field : parameters.fields())
    bound.fields.push_back(Internals::function(current_element(field)));
  for (const ir::Symbol& scalar : parameters.settable()) {
    const std::vector<ir::Symbol>& all = parameters.scalars();
    const ir::Value& value = values[std::ranges::find(all, scalar) - all.begin()];
    BoundRun::Number number{
        scalar.name(), {}, is_real(value.type) ? value.real : static_cast<double>(value.integer)};
    for (const Expr& use : data.named.constants) {
      if (parameters.constant(as<ConstantUse>(use)->data) == ir::Expr(scalar))
        number.constant.emplace(Internals::constant(use));
    }
    bound.numbers.push_back(std::move(number));
  }
  return bound;
}

}  // namespace outboard::pde::detail
