#include "program/stablehlo/wide_loops.hpp"

#include <algorithm>

#include "analysis/dependences.hpp"
#include "analysis/patterns.hpp"
#include "ir/build.hpp"
#include "ir/symbols.hpp"
#include "program/stablehlo/bounds.hpp"

namespace outboard::program::stablehlo {
namespace {

using namespace ir;
using analysis::Access;

/// Loops are not widened around arrays if that gives an operation more points than this.
constexpr double most_points = 1 << 24;

/// The accesses, but for those to buffers that the body only accumulates into, by one operator.
std::vector<Access> ordered_accesses(const Body& body) {
  std::vector<Access> accesses = analysis::effects(body).accesses;
  SymbolSet ordered;
  for (const Access& access : accesses) {
    if (!access.reads || !access.writes) ordered.insert(access.buffer);
  }
  std::unordered_map<Symbol, std::optional<OpCode>> codes;
  const auto note = [&](const Store& store) {
    if (codes.emplace(store.buffer, store.accumulate).first->second != store.accumulate)
      ordered.insert(store.buffer);
  };
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) note(*store);
    if (const auto* map = stmt.as<Map>()) std::ranges::for_each(map->stores, note);
  });
  std::erase_if(accesses, [&](const Access& access) { return !ordered.contains(access.buffer); });
  return accesses;
}

class Marker {
 public:
  explicit Marker(const ir::Program& program)
      : program_(program), buffers_(all_buffers(program)), bounds_(program) {}

  /// Raises `points` to those of the largest operation in the body.
  Body mark(const Body& body, double& points) {
    Body marked;
    for (const Stmt& stmt : body) {
      double own = bounds_.points_of(stmt);
      marked.push_back(map_bodies(stmt, [&](const Body& inner) { return mark(inner, own); }));
      if (stmt.as<For>() != nullptr) {
        For loop = *marked.back().as<For>();
        const Span count = bounds_.of(loop.range.end - loop.range.begin);
        const bool fits = count.high * own <= most_points || (own == 1 && count.low == count.high);
        loop.kind = fits && can_widen(stmt) ? LoopKind::parallel : LoopKind::serial;
        if (loop.kind == LoopKind::parallel) own *= count.high;
        marked.back() = loop;
      }
      points = std::max(points, own);
    }
    return marked;
  }

 private:
  [[nodiscard]] bool can_widen(const Stmt& stmt) const {
    const For& loop = *stmt.as<For>();
    if (holds_any<Call>(loop.body)) return false;
    const std::vector<Access> accesses = ordered_accesses(loop.body);
    bool writes_ring = false;
    for (const Access& access : accesses) {
      if (access.writes && access.indices.empty()) return false;
      writes_ring |= access.writes && buffers_.at(access.buffer).layout.ring;
    }
    const Symbol& var = loop.range.var;
    if (is_independent(loop.kind) ||
        (!writes_ring && keep_to_themselves(accesses, var, declared_in({stmt}))))
      return true;
    const analysis::Dependences dependences(program_, stmt);
    return !dependences.find(accesses, accesses, less(var, dependences.second(var)));
  }

  const ir::Program& program_;
  std::unordered_map<Symbol, Buffer> buffers_;
  Bounds bounds_;
};

}  // namespace

ir::Program mark_wide_loops(ir::Program program) {
  double points = 1;
  program.body = Marker(program).mark(program.body, points);
  return program;
}

}  // namespace outboard::program::stablehlo
