#include "transform/gpu/place_barriers.hpp"

#include <algorithm>
#include <utility>

#include "analysis/effects.hpp"
#include "ir/gpu_kernels.hpp"
#include "ir/symbols.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

/// What has been done to the block's buffers since the last barrier.
struct Pending {
  SymbolSet read;
  SymbolSet written;

  void add(const Pending& other) {
    read.insert(other.read.begin(), other.read.end());
    written.insert(other.written.begin(), other.written.end());
  }
  [[nodiscard]] bool conflicts_with(const Pending& next) const {
    return std::ranges::any_of(next.read, [&](auto& b) { return written.contains(b); }) ||
           std::ranges::any_of(next.written,
                               [&](auto& b) { return written.contains(b) || read.contains(b); });
  }
  friend bool operator==(const Pending&, const Pending&) = default;
};

class BarrierPlacer {
 public:
  explicit BarrierPlacer(const Program& program) : buffers_(all_buffers(program)) {}

  Body place(const Body& body, Pending& pending) const {
    Body result;
    for (const Stmt& stmt : body) {
      const auto* loop = stmt.as<For>();
      const bool is_leaf =
          !holds_threads({stmt}) || (loop != nullptr && loop->kind == LoopKind::gpu_thread);
      const Pending own =
          is_leaf ? done_by({stmt}) : done_by({map_bodies(stmt, [](auto&) { return Body(); })});
      meet(own, pending, result);
      if (stmt.as<Barrier>() != nullptr) pending = {};
      result.push_back(is_leaf ? stmt : inside(stmt, own, pending));
    }
    return result;
  }

 private:
  [[nodiscard]] Pending done_by(const Body& body) const {
    Pending done;
    for (const analysis::Access& access : analysis::effects(body).accesses) {
      if (buffers_.at(access.buffer).space == Space::thread) continue;
      (access.writes ? done.written : done.read).insert(access.buffer);
    }
    return done;
  }

  static void meet(const Pending& next, Pending& pending, Body& result) {
    if (pending.conflicts_with(next)) {
      result.emplace_back(Barrier{});
      pending = {};
    }
    pending.add(next);
  }

  Stmt inside(const Stmt& stmt, const Pending& header, Pending& pending) const {
    Pending after = pending;
    const Stmt placed = map_bodies(stmt, [&](const Body& body) {
      // An iteration starts with what was pending before the loop, or after the one before it.
      for (Pending start = pending;;) {
        Pending end = start;
        Body result = place(body, end);
        if (stmt.as<While>() != nullptr) meet(header, end, result);
        after.add(end);
        end.add(start);
        if (end == start || !is_any<For, While>(stmt)) return result;
        start = std::move(end);
      }
    });
    pending = std::move(after);
    return placed;
  }

  std::unordered_map<Symbol, Buffer> buffers_;
};

}  // namespace

Program place_barriers(Program program) {
  const BarrierPlacer placer(program);
  program.body = rewrite(program.body, [&](const Stmt& stmt) -> Body {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || loop->kind != LoopKind::gpu_block ||
        std::ranges::any_of(loop->body, is_kernel) || holds_any<Barrier>(loop->body))
      return {stmt};
    Pending pending;
    return {map_bodies(stmt, [&](const Body& body) { return placer.place(body, pending); })};
  });
  return program;
}

}  // namespace outboard::transform
