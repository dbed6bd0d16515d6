#include "analysis/scope.hpp"

#include <algorithm>
#include <utility>

#include "analysis/effects.hpp"
#include "ir/build.hpp"
#include "ir/symbols.hpp"
#include "support/error.hpp"

namespace outboard::analysis {

using namespace ir;

Scope::Scope(const Program& program)
    : empty_{.stage = program.stage, .arithmetic = program.arithmetic},
      buffers_(all_buffers(program)) {
  for (const Buffer& buffer : program.buffers) parameters_.insert(buffer.symbol);
  for (const Expr& assumption : program.assumptions) add_fact(assumption);
}

void Scope::add_fact(const Expr& condition) {
  if (condition.node().reads_memory) return;
  facts_.push_back({condition, symbols_used_by(Signal{condition})});
}

void Scope::pass(const Stmt& stmt) {
  if (const auto* alloc = stmt.as<Alloc>())
    buffers_.insert_or_assign(alloc->buffer.symbol, alloc->buffer);
  const auto* let = stmt.as<Let>();
  if (let != nullptr && let->var.type() == Type::i64 && !let->value.node().reads_memory)
    definitions_.insert_or_assign(let->var, let->value);
}

Body Scope::each(const Body& body, const std::function<Body(const Stmt&)>& change) {
  Body result;
  for (const Stmt& stmt : body) {
    for (const Stmt& changed : change(stmt)) pass(result.emplace_back(changed));
  }
  return result;
}

Stmt Scope::inside(const Stmt& stmt, const std::function<Body(const Body&)>& change) {
  bool is_first = true;
  return map_bodies(stmt, [&](const Body& body) {
    const std::size_t count = facts_.size();
    if (const auto* loop = stmt.as<For>()) {
      for (const Expr& fact : range_facts(loop->range, loop->step)) add_fact(fact);
    } else if (const auto* branch = stmt.as<If>()) {
      add_fact(std::exchange(is_first, false) ? branch->condition : !branch->condition);
    }
    Body result = change(body);
    facts_.erase(facts_.begin() + static_cast<std::ptrdiff_t>(count), facts_.end());
    return result;
  });
}

Program Scope::isolate(const Body& body) const {
  Program program = empty_;
  SymbolSet known = declared_in(body);
  const std::function<void(const Symbol&)> need = [&](const Symbol& symbol) {
    if (!known.insert(symbol).second) return;
    if (const auto buffer = buffers_.find(symbol); buffer != buffers_.end()) {
      std::ranges::for_each(symbols_used_by(Alloc{buffer->second}), need);
      if (parameters_.contains(symbol)) program.buffers.push_back(buffer->second);
      if (!parameters_.contains(symbol)) program.body.emplace_back(Alloc{buffer->second});
      return;
    }
    program.scalars.push_back(symbol);
    const auto definition = definitions_.find(symbol);
    if (definition == definitions_.end()) return;
    std::ranges::for_each(symbols_used_by(Let{symbol, definition->second}), need);
    program.assumptions.push_back(equal(symbol, definition->second));
  };
  for_each_stmt(body,
                [&](const Stmt& stmt) { std::ranges::for_each(symbols_used_by(stmt), need); });
  // Inner facts bring in the variables that outer ones are about.
  std::vector<Expr> relevant;
  for (auto fact = facts_.rbegin(); fact != facts_.rend(); ++fact) {
    if (std::ranges::none_of(fact->symbols, [&](auto& symbol) { return known.contains(symbol); }))
      continue;
    std::ranges::for_each(fact->symbols, need);
    relevant.push_back(fact->condition);
  }
  program.assumptions.insert(program.assumptions.begin(), relevant.rbegin(), relevant.rend());
  append(program.body, body);
  return program;
}

Body Scope::within(const Body& body, const std::function<Program(Program)>& change) const {
  const Program before = isolate(body);
  const auto borrowed = std::ssize(before.body) - std::ssize(body);
  Body after = change(before).body;
  require(std::ssize(after) >= borrowed &&
              std::equal(after.begin(), after.begin() + borrowed, before.body.begin()),
          "a rewrite changed the allocations around its statements");
  after.erase(after.begin(), after.begin() + borrowed);
  return after;
}

}  // namespace outboard::analysis
