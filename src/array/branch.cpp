#include <algorithm>
#include <array>

#include "array/facts.hpp"
#include "array/form.hpp"
#include "array/meeting.hpp"
#include "array/trace.hpp"
#include "ir/build.hpp"

namespace outboard::array {
namespace {

using ir::Expr;

bool is_conflict(const Variables::value_type& entry) {
  return std::holds_alternative<Conflict>(entry.second);
}

/// Whether a variable would lose its type, or that of its elements, where the arms meet.
bool would_clash(const Variables& first, const Variables& second) {
  return std::ranges::any_of(first, [&](const auto& entry) {
    const auto other = second.find(entry.first);
    if (other == second.end() || is_conflict(entry) || is_conflict(*other)) return false;
    Form form(entry.second, Trace::current().depth());
    form.widen(other->second);
    const auto* a = std::get_if<Array>(&entry.second);
    const auto* b = std::get_if<Array>(&other->second);
    if (a == nullptr || b == nullptr) return !form.suits(entry.second);
    return a->dtype() != b->dtype() || a->ndim() != b->ndim() || is_scalar(*a) != is_scalar(*b);
  });
}

}  // namespace

Variables branch(const Array& condition, Variables variables, const Path& then,
                 const Path& otherwise) {
  Trace& trace = Trace::current();
  Expr test = ir::boolean(true);
  perform("if", [&] { test = truth_of(condition); });
  if (trace.prover.proves(test, false)) return then(std::move(variables));
  if (trace.prover.proves(test, false, false)) return otherwise(std::move(variables));
  const bool is_decidable = trace.guards.example(test).has_value();
  if (test.node().tree_size > 24 && !is_decidable) test = trace.let(test, "test");

  const Variables entering = detached(prepared(std::exchange(variables, {})));
  Shelter shelter(entering, false);
  std::array<ir::Body, 2> bodies;
  std::vector<Arrival> arrivals;
  std::optional<bool> only_survivor;
  for (const bool arm : {true, false}) {
    Variables leaving;
    auto [body, raises] = trace.record([&] {
      trace.prover.add_fact(test, arm);
      Variables result = prepared((arm ? then : otherwise)(attached(entering)));
      shelter.take_in(result);
      leaving = detached(result);
    });
    ir::Body& kept = bodies[arm ? 0 : 1] = std::move(body);
    if (raises) only_survivor = !arm;
    if (!raises) arrivals.push_back({test, std::move(leaving), &kept});
  }
  // Code for one outcome keeps every type exact, and is possible if the arguments decide it.
  if (is_decidable && arrivals.size() == 2 &&
      would_clash(arrivals[0].variables, arrivals[1].variables))
    return (holds(test) ? then : otherwise)(attached(entering));

  shelter.allocate();
  Variables result = meet(arrivals, [&] {
    if (!bodies[0].empty() || !bodies[1].empty()) trace.emit(ir::If{test, bodies[0], bodies[1]});
  });
  if (arrivals.empty()) throw PathEnded("both arms of a branch raise");
  if (only_survivor) trace.prover.add_fact(test, *only_survivor);
  return result;
}

}  // namespace outboard::array
