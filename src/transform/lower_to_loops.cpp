#include "transform/lower_to_loops.hpp"

#include <algorithm>
#include <utility>

#include "analysis/dependences.hpp"
#include "ir/build.hpp"
#include "ir/ops.hpp"
#include "ir/sites.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

Body loops_over(const std::vector<Range>& ranges, Body body) {
  std::vector<For> loops;
  for (const Range& range : ranges) loops.push_back({range, {}});
  return nest(loops, std::move(body));
}

/// Gives a name to a value that reads memory, so that it is evaluated once, now.
Expr snapshot(const Expr& value, Body& before) {
  if (!value.node().reads_memory) return value;
  const Symbol name("once", value.type());
  before.emplace_back(Let{name, value});
  return name;
}

/// The buffers of which a point of the map reads what another point writes.
SymbolSet read_at_other_points(const Program& program, const Stmt& stmt) {
  const Map& map = *stmt.as<Map>();
  std::vector<analysis::Access> reads = analysis::effects({stmt}).accesses;
  const std::vector writes(reads.end() - std::ssize(map.stores), reads.end());
  // What the bounds read is not repeated over the points: it is read before the loops begin.
  std::erase_if(reads, [&](const analysis::Access& read) {
    return read.writes || std::ranges::count(map.stores, read.buffer, &Store::buffer) == 0 ||
           read.loops.empty() || map.ranges.empty() || read.loops[0] != map.ranges[0].var;
  });
  SymbolSet buffers;
  if (reads.empty()) return buffers;
  const analysis::Dependences dependences(program, stmt);
  Expr apart = boolean(false);
  for (const Range& range : map.ranges) {
    apart = apart || unequal(range.var, dependences.second(range.var));
  }
  for (const analysis::Access& write : writes) {
    if (dependences.find({&write, 1}, reads, apart)) buffers.insert(write.buffer);
  }
  return buffers;
}

/// One point's stores, with all that they read evaluated before the first of them.
Body at_once(std::vector<Store> stores) {
  Body body;
  if (stores.size() == 1) return {stores[0]};
  SymbolSet written;
  for (const Store& store : stores) written.insert(store.buffer);
  for (Store& store : stores) {
    for (Expr& index : store.indices) {
      if (mentions(index, written)) index = snapshot(index, body);
    }
    store.value = snapshot(store.value, body);
  }
  body.insert(body.end(), stores.begin(), stores.end());
  return body;
}

/// The loop as a serial one, without whatever synchronised its iterations.
For in_order(For loop) {
  const LoopKind kind = std::exchange(loop.kind, LoopKind::serial);
  loop.body = rewrite(loop.body, [&](const Stmt& stmt) -> Body {
    const bool signals = stmt.as<Signal>() != nullptr || stmt.as<Await>() != nullptr;
    if (kind == LoopKind::pipelined && signals) return {};
    if (kind != LoopKind::gpu_block) return {stmt};
    const auto* inner = stmt.as<For>();
    if (inner != nullptr && inner->kind == LoopKind::gpu_thread) return {in_order(*inner)};
    return stmt.as<Barrier>() != nullptr ? Body{} : Body{stmt};
  });
  return loop;
}

class MapLowerer {
 public:
  explicit MapLowerer(const Program& program)
      : program_(program), buffers_(all_buffers(program)), locals_(declared_in(program.body)) {}

  Body run() {
    const Body body = rewrite(program_.body, [&](const Stmt& stmt) { return lower(stmt); });
    append(temporaries_, body);
    return temporaries_;
  }

 private:
  Body lower(const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>(); loop != nullptr && uses_temporary(loop->body)) {
      return {loop->kind == LoopKind::unrolled ? *loop : in_order(*loop)};
    }
    Body result;
    if (const auto* copy = stmt.as<Copy>()) {
      return over_buffer(copy->target, [&](const auto& at) { return load(copy->source, at); });
    }
    if (const auto* fill = stmt.as<Fill>()) {
      const Expr value = snapshot(fill->value, result);
      append(result, over_buffer(fill->buffer, [&](const auto&) { return value; }));
      return result;
    }
    if (stmt.as<Map>() == nullptr) return {stmt};
    Map map = *stmt.as<Map>();
    for (Range& range : map.ranges) {
      range = {range.var, snapshot(range.begin, result), snapshot(range.end, result)};
    }
    if (const SymbolSet unsafe = read_at_other_points(program_, stmt); !unsafe.empty()) {
      Body staging;
      const auto stage = [&](Expr& part) {
        if (mentions(part, unsafe)) part = staged(part, map.ranges, result, staging);
      };
      for (Store& store : map.stores) {
        std::ranges::for_each(store.indices, stage);
        stage(store.value);
      }
      append(result, duplicate(loops_over(map.ranges, staging)));
    }
    append(result, loops_over(map.ranges, at_once(map.stores)));
    return result;
  }

  [[nodiscard]] bool uses_temporary(const Body& body) const {
    bool found = false;
    for_each_stmt(body, [&](const Stmt& stmt) {
      found |= stmt.as<Store>() != nullptr && staged_.contains(stmt.as<Store>()->buffer);
    });
    return found;
  }

  /// Adds a store of the value to a new temporary, and returns the load that gets it back.
  Expr staged(const Expr& value, const std::vector<Range>& ranges, Body& before, Body& staging) {
    const Symbol temporary("staged", value.type());
    staged_.insert(temporary);
    std::vector<Expr> shape;
    std::vector<Expr> indices;
    bool fixed_size = before.empty();
    for (const auto& [var, begin, end] : ranges) {
      // Starting a little early keeps the variable's alignment.
      const Expr origin = begin.as_integer() ? floor_div(begin, 16) * 16 : begin;
      shape.push_back(end - origin);
      indices.push_back(var - origin);
      fixed_size &= !mentions(shape.back(), locals_);
    }
    (fixed_size ? temporaries_ : before).emplace_back(Alloc{aligned_buffer(temporary, shape)});
    staging.emplace_back(Store{temporary, indices, value});
    return load(temporary, indices);
  }

  template <class Value>
  Body over_buffer(const Symbol& buffer, const Value& value) const {
    std::vector<Range> ranges;
    std::vector<Expr> indices;
    for (const Expr& size : buffers_.at(buffer).shape) {
      indices.emplace_back(ranges.emplace_back(Range{Symbol("i", Type::i64), 0, size}).var);
    }
    return loops_over(ranges, {Store{buffer, indices, value(indices)}});
  }

  const Program& program_;
  std::unordered_map<Symbol, Buffer> buffers_;
  SymbolSet locals_;
  SymbolSet staged_;
  Body temporaries_;  ///< Allocated once, at the start, where their sizes allow.
};

/// Computes the outermost reductions of an expression in `before`.
Expr lower_reductions(const Expr& expr, Body& before, Substitution& done) {
  if (const auto found = done.find(expr); found != done.end()) return found->second;
  std::vector<Expr> parts = children(expr);
  const auto* reduction = expr.as<Reduce>();
  if (reduction == nullptr) {
    for (Expr& part : parts) part = lower_reductions(part, before, done);
    return done.emplace(expr, with_children(expr, std::move(parts))).first->second;
  }
  const Range range{reduction->range.var, lower_reductions(parts[0], before, done),
                    lower_reductions(parts[1], before, done)};
  const Symbol total("total", expr.type());
  Body body;
  Substitution inside;
  const Expr value = lower_reductions(reduction->value, body, inside);
  body.emplace_back(Store{total, {}, value, reduction->code});
  append(before,
         {Alloc{{total, {}}}, Store{total, {}, constant(*identity(reduction->code, expr.type()))}});
  append(before, duplicate({For{range, body}}));
  return done.emplace(expr, snapshot(load(total, {}), before)).first->second;
}

Body lower_reductions(const Stmt& stmt) {
  Body result;
  Substitution done;
  const Stmt lowered =
      map_expressions(stmt, [&](const Expr& e) { return lower_reductions(e, result, done); });
  const auto* loop = lowered.as<While>();
  if (loop == nullptr || result.empty()) {
    result.push_back(lowered);
    return result;
  }
  // The condition is needed again after each pass through the body.
  const Symbol again("again", Type::boolean);
  result.emplace_back(Store{again, {}, loop->condition});
  Body body = loop->body;
  append(body, duplicate(result));
  result.insert(result.begin(), Alloc{{again, {}}});
  result.emplace_back(While{load(again, {}), body});
  return result;
}

}  // namespace

Program lower_to_loops(Program program) {
  program.body =
      rewrite(MapLowerer(program).run(), [](const Stmt& s) { return lower_reductions(s); });
  program.stage = std::max(program.stage, Stage::loop);
  return program;
}

}  // namespace outboard::transform
