#include <algorithm>

#include "ir/build.hpp"
#include "ir/symbols.hpp"
#include "program/stablehlo/refusal.hpp"
#include "program/stablehlo/routines.hpp"
#include "program/stablehlo/translator.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"

namespace outboard::program::stablehlo {

using namespace ir;

namespace {

/// Whether carrying out all of one store and then all of the other is as good as taking turns.
bool commute(const Store& a, const Store& b) {
  if (a.buffer != b.buffer || (a.accumulate && a.accumulate == b.accumulate)) return true;
  for (std::size_t axis = 0; axis < a.indices.size(); ++axis) {
    const auto mine = a.indices[axis].as_integer();
    const auto theirs = b.indices[axis].as_integer();
    if (mine && theirs && mine != theirs) return true;
  }
  return false;
}

}  // namespace

Translator::Translator(Builder& builder, const ir::Program& program, const Lines& lines)
    : builder_(builder), lines_(lines), arithmetic_(program.arithmetic), bounds_(program) {
  set_buffer({status_, {}}, builder_.constant({status_.type()}));
}

void Translator::set_scalar(const Symbol& scalar, const Tensor& tensor) {
  variables_.insert_or_assign(scalar, Wide{tensor});
}

void Translator::set_buffer(const Buffer& buffer, const Tensor& tensor) {
  memories_.insert_or_assign(buffer.symbol, Memory{buffer.layout, lanes_.size(), tensor});
}

const Tensor& Translator::elements(const Symbol& buffer) const {
  return memories_.at(buffer).tensor;
}

Location Translator::line_of(const Symbol& symbol) const {
  return lines_.contains(symbol) ? lines_.at(symbol) : Location();
}

void Translator::run(const Body& body) {
  for (const Stmt& stmt : body) {
    std::visit(
        Overloaded{
            [&](const Block& block) { run(block.body); },
            [&](const Store& store) { prepare(store)(); }, [&](const Let& let) { execute(let); },
            [&](const Alloc& alloc) { execute(alloc); }, [&](const If& branch) { execute(branch); },
            [&](const While& loop) { execute(loop); }, [&](const For& loop) { execute(loop); },
            [&](const Map& map) { execute(map); }, [&](const Check& check) { execute(check); },
            [&](const Call& call) { execute(call); },
            [](const auto&) { internal_error("a statement was not simplified"); }},
        stmt.node().kind);
  }
  values_.clear();
}

void Translator::execute(const Let& let) {
  if (let.var.type() == Type::i64) return define(let.var, pinned(let.value));
  variables_.insert_or_assign(let.var, value(let.value));
}

void Translator::execute(const Alloc& alloc) {
  const Symbol& symbol = alloc.buffer.symbol;
  Integers shape = shape_of(counting(std::ssize(lanes_)));
  for (const Expr& size : alloc.buffer.shape) {
    const auto length = most(size);
    if (!length) {
      refuse(fmt::format("the array {}, whose size depends on data", in_quotes(symbol.name())),
             keep_sizes_fixed, line_of(symbol));
    }
    shape.push_back(*length);
  }
  set_buffer(alloc.buffer, builder_.constant({symbol.type()}, shape));
}

void Translator::execute(const Map& map, std::size_t opened) {
  if (opened < map.ranges.size())
    return in_lane(map.ranges[opened], 1, false, [&] { execute(map, opened + 1); });
  std::vector<Action> stores;
  for (const Store& store : map.stores) {
    for (std::size_t earlier = 0; earlier < stores.size(); ++earlier) {
      if (commute(map.stores[earlier], store)) continue;
      refuse(fmt::format("two assignments that take turns on {}", in_quotes(store.buffer.name())));
    }
    stores.push_back(prepare(store));
  }
  for (const Action& store : stores) store();
}

void Translator::execute(const Check& check) {
  checks_.push_back(check);
  const Tensor fails = unless_failed(anywhere(value(!check.condition)));
  const Tensor code = builder_.constant(Value::of_integer(std::ssize(checks_), status_.type()));
  set_state({status_}, {builder_.apply("select", {fails, code, status()})});
}

void Translator::execute(const Call& call) {
  set_state(call.buffers, run_routine(builder_, call, state_of(call.buffers)));
}

/// The buffers from outside the body that it may write, in the order of its text.
std::vector<Symbol> Translator::changed_by(const Body& body) const {
  SymbolSet written = buffers_written_in(body);
  for (const Symbol& own : declared_in(body)) written.erase(own);
  std::vector<Symbol> changed;
  if (holds_any<Check>(body)) changed.push_back(status_);
  for_each_stmt(body, [&](const Stmt& stmt) {
    for (const Symbol& buffer : buffers_named_by(stmt)) {
      if (written.erase(buffer) > 0) changed.push_back(buffer);
    }
  });
  return changed;
}

Tensors Translator::state_of(const std::vector<Symbol>& buffers) const {
  Tensors state;
  for (const Symbol& buffer : buffers) state.push_back(elements(buffer));
  return state;
}

void Translator::set_state(const std::vector<Symbol>& buffers, const Tensors& state) {
  for (std::size_t i = 0; i < buffers.size(); ++i) memories_.at(buffers[i]).tensor = state[i];
  values_.clear();
}

Tensor Translator::unless_failed(const Tensor& condition) {
  const Tensor is_well = builder_.compare("EQ", status(), builder_.constant({status_.type()}));
  return builder_.apply("and", {is_well, condition});
}

/// XLA may copy all that an `if` changes, whichever way it goes. In a loop that fills an array, the
/// time would grow with the square of its length.
bool Translator::is_cheaper_masked(const If& branch) const {
  const Body both{branch};
  if (holds_any<For, While, Call>(both)) return false;
  double work = 0;
  for_each_stmt(both, [&](const Stmt& stmt) { work += bounds_.points_of(stmt); });
  for (const Lane& lane : lanes_) work *= static_cast<double>(lane.length);
  double copied = 0;
  for (const Tensor& tensor : state_of(changed_by(both)))
    copied += static_cast<double>(tensor.size());
  return 2 * work < copied;
}

void Translator::execute(const If& branch) {
  const Wide condition = value(branch.condition);
  if (!condition.lanes.empty() || is_cheaper_masked(branch)) {
    masked(condition, [&] { run(branch.then); });
    masked(apply(OpCode::logical_not, {condition}), [&] { run(branch.otherwise); });
    return;
  }
  const std::vector<Symbol> changed = changed_by({branch});
  const Tensors before = state_of(changed);
  const auto way = [&](const Body& body) {
    return [&](const Tensors& /*none*/) {
      set_state(changed, before);
      run(body);
      return state_of(changed);
    };
  };
  set_state(changed,
            builder_.branch(condition.tensor, before, way(branch.then), way(branch.otherwise)));
}

void Translator::execute(const While& loop) {
  const std::vector<Symbol> changed = changed_by(loop.body);
  const auto goes_on = [&](const Tensors& state) {
    set_state(changed, state);
    return Tensors{unless_failed(anywhere(value(loop.condition)))};
  };
  const auto step = [&](const Tensors& state) {
    set_state(changed, state);
    const Wide condition = value(loop.condition);
    condition.lanes.empty() ? run(loop.body) : masked(condition, [&] { run(loop.body); });
    return state_of(changed);
  };
  set_state(changed, builder_.loop(state_of(changed), goes_on, step));
}

void Translator::execute(const For& loop) {
  if (!is_independent(loop.kind)) return execute_in_order(loop);
  in_lane(loop.range, loop.step, true, [&] { run(loop.body); });
}

/// Where lanes differ in their ranges, it goes on until the longest has ended.
void Translator::execute_in_order(const For& loop) {
  const Expr distance = loop.range.end - loop.range.begin;
  const analysis::Sum begin = pinned(loop.range.begin);
  const Wide own = value(to_index(resolved(distance)));
  const Wide wanted = distance.as_integer() ? own : where_active(own, Value::of_integer(0));
  const Tensor longest = reduced(OpCode::max, wanted, wanted.lanes).tensor;
  const bool can_fail = !checks_.empty() || holds_any<Check>(loop.body);
  const Symbol done("done", Type::i64);
  bounds_.enter({done, 0, distance});

  const std::vector<Symbol> changed = changed_by(loop.body);
  const auto goes_on = [&](const Tensors& state) {
    set_state(changed, state);
    const Tensor has_more = builder_.compare("LT", state.back(), longest);
    // After a failure, a length that was computed may be anything.
    return Tensors{can_fail && !distance.as_integer() ? unless_failed(has_more) : has_more};
  };
  const auto step = [&](const Tensors& state) {
    set_state(changed, state);
    set_scalar(done, state.back());
    define(loop.range.var, plus(begin, 1, {{{done, 1}}}));
    const auto run_body = [&] { run(loop.body); };
    own.lanes.empty() ? run_body() : masked(apply(OpCode::lt, {{state.back()}, own}), run_body);
    Tensors next = state_of(changed);
    next.push_back(builder_.apply("add", {state.back(), builder_.index(loop.step)}));
    return next;
  };
  Tensors first = state_of(changed);
  first.push_back(builder_.index(0));
  set_state(changed, builder_.loop(first, goes_on, step));
}

}  // namespace outboard::program::stablehlo
