#include "program/stablehlo/simplify.hpp"

#include <algorithm>

#include "analysis/sums.hpp"
#include "ir/build.hpp"
#include "ir/printer.hpp"
#include "program/stablehlo/refusal.hpp"
#include "program/stablehlo/routines.hpp"
#include "program/stablehlo/views.hpp"
#include "program/stablehlo/wide_loops.hpp"
#include "program/state.hpp"
#include "support/text.hpp"
#include "transform/form_accumulations.hpp"
#include "transform/propagate_constants.hpp"

namespace outboard::program::stablehlo {
namespace {

using namespace ir;
using std::size_t;

bool is_complex(DType dtype) { return dtype == DType::complex64 || dtype == DType::complex128; }

/// How many of a result's values describe the outcome.
size_t values_of(const Outcome& outcome) {
  return outcome.is_array ? 2 + 2 * outcome.axes : is_complex(outcome.dtype) ? 2 : 1;
}

/// The expressions of a statement that become the shapes of tensors.
std::vector<Expr> sizes_in(const Stmt& stmt, const Signature& signature) {
  std::vector<Expr> sizes;
  if (const auto* alloc = stmt.as<Alloc>()) return alloc->buffer.shape;
  if (const auto* map = stmt.as<Map>()) {
    for (const Range& range : map->ranges)
      sizes.push_back(to_index(analysis::to_sum(range.end - range.begin)));
  }
  if (const auto* call = stmt.as<Call>()) {
    for (size_t i = 0; i < call->scalars.size(); ++i) {
      const bool is_offset = i % stack_scalars == 2 && i / stack_scalars < call->buffers.size();
      if (!is_offset) sizes.push_back(call->scalars[i]);
    }
  }
  if (const auto* result = stmt.as<Result>()) {
    auto end = result->values.begin();
    for (const Outcome& outcome : signature.results.at(result->site)) {
      end += static_cast<std::ptrdiff_t>(values_of(outcome));
      sizes.insert(sizes.end(), end - static_cast<std::ptrdiff_t>(outcome.axes), end);
    }
  }
  return sizes;
}

/// The variables that decide a shape, or that a guard ties to a value.
SymbolSet structural(const ir::Program& program, const Signature& signature) {
  std::vector<Expr> sizes;
  std::unordered_map<Symbol, std::vector<Expr>> sources;
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    for (const Expr& size : sizes_in(stmt, signature)) sizes.push_back(size);
    if (!is_any<Let, For>(stmt)) return;
    for (const Symbol& variable : declared_by(stmt)) sources.emplace(variable, expressions(stmt));
  });
  for (const Guard& guard : signature.guards) {
    if (guard.condition.operands_of(OpCode::eq) != nullptr) sizes.push_back(guard.condition);
  }
  SymbolSet found;
  while (!sizes.empty()) {
    for_each_node(std::exchange(sizes, {}), [&](const Expr& node) {
      const auto* variable = node.as<Var>();
      if (variable == nullptr || !found.insert(variable->symbol).second) return;
      for (const Expr& source : sources[variable->symbol]) sizes.push_back(source);
    });
  }
  return found;
}

bool always_fails(const Stmt& stmt) {
  return stmt.as<Check>() != nullptr && stmt.as<Check>()->condition.as_integer() == 0;
}

class Simplifier {
 public:
  Simplifier(const Origin& origin, const std::optional<std::vector<std::string>>& varying)
      : signature_(origin.signature), out_{origin.subject.program}, bounds_(ir::Program()) {
    ir::Program& program = out_.program;
    program.body.insert(program.body.begin(), origin.checks.begin(), origin.checks.end());
    for (size_t i = 0; i < program.scalars.size(); ++i)
      known_.emplace(program.scalars[i], constant(origin.example.scalars[i]));
    program.scalars.clear();
    const SymbolSet fixed =
        origin.subject.is_operator ? SymbolSet() : structural(program, signature_);
    for (const Parameter& parameter : signature_.parameters) {
      if (parameter.is_array || !parameter.is_passed) continue;
      const auto is_fixed = [&](const Symbol& part) { return fixed.contains(part); };
      const bool is_wanted = !varying || std::ranges::count(*varying, parameter.path) > 0;
      is_wanted&& std::ranges::none_of(parameter.parts, is_fixed) ? keep(parameter)
                                                                  : build_in(parameter);
    }
  }

  Simplified finish() && {
    ir::Program& program = out_.program;
    const SymbolSet inputs(program.scalars.begin(), program.scalars.end());
    Body guards;
    for (const Guard& guard : signature_.guards) {
      const Expr condition = substitute(guard.condition, known_);
      // A trace's assumption about what is built in has nothing left to test.
      if (guard.reason.empty() && !mentions(condition, inputs)) continue;
      const std::string reason =
          guard.reason.empty()
              ? "the call is unlike the example that was traced, in which " + print(condition)
              : guard.reason;
      guards.emplace_back(Check{condition, reason + "."});
    }
    program.body.insert(program.body.begin(), guards.begin(), guards.end());
    program = transform::propagate_constants(program, known_);
    buffers_ = all_buffers(program);
    bounds_ = Bounds(program);
    program.body = lowered(program.body);
    for (const Parameter& parameter : signature_.parameters) connect(parameter);
    for (const Port& port : out_.results) program.buffers.push_back(*port.buffer);
    program = mark_wide_loops(transform::form_accumulations(program));
    return std::move(out_);
  }

 private:
  void keep(const Parameter& number) {
    for (const Symbol& part : number.parts) {
      known_.erase(part);
      out_.program.scalars.push_back(part);
    }
  }

  void build_in(const Parameter& number) {
    std::vector<Value> values;
    for (const Symbol& part : number.parts) values.push_back(known_.at(part).as<Const>()->value);
    out_.built_in.emplace_back(number.path, values);
  }

  void connect(const Parameter& parameter) {
    Port port{parameter.path, is_complex(parameter.dtype), {}, parameter.parts};
    if (!parameter.is_array) {
      if (!known_.contains(parameter.parts[0])) out_.inputs.push_back(port);
      return;
    }
    const std::string name = in_quotes(parameter.path);
    if (parameter.is_written && !parameter.is_passed)
      refuse(fmt::format("a store to {}, which is no argument", name), "Pass it to the function.");
    const auto sized = [&](std::vector<Expr> all) {
      for (Expr& each : all) each = substitute(each, known_);
      return all;
    };
    View view{buffers_.at(*parameter.buffer), substitute(parameter.offset, known_),
              sized(parameter.shape), sized(parameter.strides)};
    if (port.is_complex) view = with_parts(view);
    const auto count = [](const std::vector<Expr>& shape) {
      Expr product = 1;
      for (const Expr& size : shape) product = product * size;
      return product;
    };
    if (!connected_.insert(view.buffer.symbol).second ||
        count(view.shape) != count(view.buffer.shape)) {
      refuse(fmt::format("the array {}, which overlaps itself or another", name),
             "Pass a copy of it.");
    }
    port.buffer = view.buffer;
    if (view.shape != view.buffer.shape || view.strides != strides(view.buffer) ||
        view.offset != Expr(0)) {
      port.buffer = Buffer{view.buffer.symbol.twin(), view.shape};
      out_.program.buffers.push_back(*port.buffer);
      Body& body = out_.program.body;
      body.insert(body.begin(), copy_to(view, port.buffer->symbol, bounds_));
      if (parameter.is_written) body.emplace_back(copy_from(view, port.buffer->symbol, bounds_));
    }
    if (!parameter.is_passed) port.elements = &parameter.elements;
    (parameter.is_passed ? out_.inputs : out_.tables).push_back(port);
    if (parameter.is_written) out_.updates.push_back(port);
  }

  Body lowered(const Body& body) {
    Body result;
    const bool fails = std::ranges::any_of(body, always_fails);
    for (const Stmt& stmt : body) {
      // What a function hands over on its way to an exception is of no use, and the check that
      // ends such a path is followed by the one that has the message.
      if (fails &&
          (is_any<Result>(stmt) || (always_fails(stmt) && stmt.as<Check>()->message.empty())))
        continue;
      append(result, lowered(stmt));
    }
    return result;
  }

  Body lowered(const Stmt& stmt) {
    if (const auto* result = stmt.as<Result>()) return lowered(*result);
    if (const auto* call = stmt.as<Call>()) return lowered(*call);
    if (const auto* copy = stmt.as<Copy>()) return {as_map(*copy)};
    if (const auto* fill = stmt.as<Fill>()) {
      std::vector<Expr> place = fill->at;
      const std::vector<Range> ranges = remaining(fill->buffer, place);
      return {Map{ranges, {Store{fill->buffer, place, fill->value}}}};
    }
    if (const auto* resize = stmt.as<Resize>()) {
      refuse(
          fmt::format("the array {}, whose size depends on data", in_quotes(resize->buffer.name())),
          keep_sizes_fixed);
    }
    if (is_any<Exchange>(stmt)) refuse("an exchange between the pieces of a grid");
    return {map_bodies(stmt, [&](const Body& inner) { return lowered(inner); })};
  }

  /// Completes the leading indices with the variables of ranges over the other axes.
  std::vector<Range> remaining(const Symbol& buffer, std::vector<Expr>& place) const {
    std::vector<Range> ranges;
    const std::vector<Expr>& shape = buffers_.at(buffer).shape;
    while (place.size() < shape.size()) {
      ranges.push_back({Symbol("i", Type::i64), 0, shape[place.size()]});
      place.emplace_back(ranges.back().var);
    }
    return ranges;
  }

  [[nodiscard]] Map as_map(const Copy& copy) const {
    std::vector<Expr> to = copy.target_at;
    std::vector<Expr> from = copy.source_at;
    const Symbol slice("slice", Type::i64);
    for (std::vector<Expr>* place : {&to, &from}) {
      if (!place->empty()) place->back() = place->back() + slice;
    }
    std::vector<Range> ranges = remaining(copy.target, to);
    for (const Range& range : ranges) from.emplace_back(range.var);
    ranges.insert(ranges.begin(), {slice, 0, copy.count});
    return {ranges, {Store{copy.target, to, load(copy.source, from)}}};
  }

  Body lowered(Call call) {
    require_expressible(call.routine);
    const RoutineInfo& row = info(call.routine);
    const auto require_fixed = [&](const Expr& size) {
      if (!size.as_integer())
        refuse(fmt::format("the routine {} on sizes that vary", row.name), keep_sizes_fixed);
    };
    const auto options = call.scalars.begin() + stack_scalars * std::ssize(call.buffers);
    std::for_each(options, call.scalars.end(), require_fixed);
    Body before;
    Body after;
    for (size_t i = 0; i < call.buffers.size(); ++i) {
      const Expr* const at = &call.scalars[i * stack_scalars];
      View view{buffers_.at(call.buffers[i]), at[2], {at + 3, at + 6}, {at + 6, at + 9}};
      std::ranges::for_each(view.shape, require_fixed);
      if (at[1].as_integer() == 2) view = with_parts(view);
      const Symbol stack = call.buffers[i] = call.buffers[i].twin();
      before.emplace_back(Alloc{{stack, view.shape}});
      row.buffers[i].written ? after.emplace_back(copy_to(view, stack, bounds_))
                             : before.emplace_back(copy_from(view, stack, bounds_));
    }
    before.emplace_back(call);
    append(before, after);
    return before;
  }

  [[noreturn]] static void refuse_unlike_results() {
    refuse("results that differ from one `return` to another",
           "Return the same shapes and types from each.");
  }

  /// The buffer for a result, which all the ways of returning must agree on.
  Symbol result_buffer(size_t number, const Port& port) {
    if (number == out_.results.size()) out_.results.push_back(port);
    const Port& first = out_.results[number];
    if (first.name != port.name || first.is_complex != port.is_complex ||
        first.buffer->shape != port.buffer->shape ||
        first.buffer->symbol.type() != port.buffer->symbol.type())
      refuse_unlike_results();
    return first.buffer->symbol;
  }

  Body give_number(size_t number, const std::string& path, const std::vector<Expr>& parts) {
    Buffer buffer{Symbol(path, parts[0].type()), {}};
    if (parts.size() == 1)
      return {Store{result_buffer(number, {path, false, buffer}), {}, parts[0]}};
    buffer.shape.emplace_back(2);
    const Symbol both = result_buffer(number, {path, true, buffer});
    return {Store{both, {0}, parts[0]}, Store{both, {1}, parts[1]}};
  }

  Body give_outcome(size_t number, const std::string& path, const Result& result, size_t position) {
    const std::vector<Outcome>& outcomes = signature_.results.at(result.site);
    const Outcome& outcome = outcomes[position];
    const Expr* at = result.values.data();
    for (size_t i = 0; i < position; ++i) at += values_of(outcomes[i]);
    if (!outcome.is_array) return give_number(number, path, {at, at + values_of(outcome)});
    const Expr* const shape = at + 2 + outcome.axes;
    if (!std::all_of(shape, shape + outcome.axes, [](const Expr& e) { return e.as<Const>(); }))
      refuse("a result whose shape depends on data", keep_sizes_fixed);
    Body body;
    for (size_t k = 0; k < outcome.homes.size(); ++k) {
      const auto* handed = std::get_if<size_t>(&outcome.homes[k]);
      const Symbol& home =
          handed != nullptr ? result.buffers[*handed] : std::get<Symbol>(outcome.homes[k]);
      View view{buffers_.at(home), at[1], {shape, shape + outcome.axes}, {at + 2, shape}};
      if (is_complex(outcome.dtype)) view = with_parts(view);
      const Port port{path, is_complex(outcome.dtype), Buffer{home.twin(), view.shape}};
      const Map copy = copy_from(view, result_buffer(number, port), bounds_);
      const Expr is_there = equal(at[0], static_cast<std::int64_t>(k));
      if (is_there.as_integer() == 1) body.emplace_back(copy);
      if (!is_there.as_integer()) body.emplace_back(If{is_there, {copy}});
    }
    return body;
  }

  Body lowered(const Result& result) {
    const std::vector<Return>& returns = signature_.returns.at(result.site);
    if (std::exchange(has_returned_, true) && returns.size() != out_.results.size())
      refuse_unlike_results();
    Body body;
    for (size_t i = 0; i < returns.size(); ++i) {
      const auto& [path, source] = returns[i];
      if (const auto* position = std::get_if<size_t>(&source)) {
        append(body, give_outcome(i, path, result, *position));
      } else if (const auto* value = std::get_if<Value>(&source)) {
        append(body, give_number(i, path, {constant(*value)}));
      } else {
        const auto given = std::ranges::find(signature_.parameters, std::get<std::string>(source),
                                             &Parameter::path);
        std::vector<Expr> parts;
        for (const Symbol& part : given->parts) parts.push_back(substitute(part, known_));
        append(body, give_number(i, path, parts));
      }
    }
    return body;
  }

  const Signature& signature_;
  Simplified out_;
  Substitution known_;
  std::unordered_map<Symbol, Buffer> buffers_;
  Bounds bounds_;
  SymbolSet connected_;
  bool has_returned_ = false;
};

}  // namespace

Simplified simplified(const Origin& origin,
                      const std::optional<std::vector<std::string>>& varying) {
  for (const HostFunction& host : origin.signature.callbacks)
    refuse("the call of the host function " + host.name, "Call it outside this function.");
  for (const std::string& objection : origin.signature.objections)
    refuse("this function: " + objection, "Have it return numbers and arrays, and rebind nothing.");
  return Simplifier(origin, varying).finish();
}

}  // namespace outboard::program::stablehlo
