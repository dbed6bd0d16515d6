#include "transform/gpu/move_scalar_work.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/cost.hpp"
#include "analysis/effects.hpp"
#include "ir/build.hpp"
#include "ir/gpu_kernels.hpp"
#include "ir/symbols.hpp"
#include "transform/gpu/kernel_parts.hpp"
#include "transform/gpu/sides.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

class Mover {
 public:
  Mover(const Program& program, const std::vector<Routine>& offered, bool has_float64,
        const std::vector<Symbol>& kept)
      : sides_(program, offered), has_float64_(has_float64) {
    for (const Buffer& buffer : program.buffers) parameters_.insert(buffer.symbol);
    // Those that are only read lend the host their elements, which needs no kernel.
    const SymbolSet written = buffers_written_in(program.body);
    for (const Symbol& symbol : kept) {
      if (written.contains(symbol)) resident_.insert(symbol);
    }
    survey(program.body, false);
    for (const Symbol& symbol : host_owned_) resident_.erase(symbol);
    draw_in_arrays();
    combine_on_device();
    spread_wishes();
    choose();
  }

  Body move(const Body& body) {
    Body result;
    Body run;
    const auto end_run = [&] {
      if (!run.empty()) result.push_back(as_device_work(std::exchange(run, {})));
    };
    for (const Stmt& old : body) {
      const bool moves = !sides_.is_control(old) && is_small(old) && moved_[next_++];
      const Stmt stmt = sides_.is_control(old)
                            ? map_bodies(substituted(old), [&](auto& in) { return move(in); })
                            : substitute(Body{old}, cells_)[0];
      const auto* let = stmt.as<Let>();
      if (moves && let != nullptr) {
        const Symbol cell = let->var.twin();
        result.emplace_back(Alloc{{cell, {}}});
        run.emplace_back(Store{cell, {}, let->value});
        cells_.emplace(let->var, load(cell, {}));
      } else if (moves) {
        run.push_back(stmt);
      } else {
        const bool overtakes = (let != nullptr && !let->value.node().reads_memory) ||
                               (stmt.as<Alloc>() != nullptr && expressions(stmt).empty());
        if (!overtakes) end_run();
        result.push_back(stmt);
      }
    }
    end_run();
    return result;
  }

 private:
  struct Small {
    SymbolSet used;
    SymbolSet defined;             ///< The buffers that it writes, or the variable of a let.
    std::optional<Stmt> repeated;  ///< The statement, if it is in a loop.
  };

  [[nodiscard]] Stmt substituted(const Stmt& stmt) const {
    return map_expressions(stmt, [&](const Expr& e) { return substitute(e, cells_); });
  }

  /// Whether one thread can run it in about the time of a launch.
  [[nodiscard]] bool is_small(const Stmt& stmt) const {
    constexpr std::int64_t most_work = 2000;
    if (stmt.as<Alloc>() != nullptr || is_kernel(stmt) || refuse_in_thread({stmt})) return false;
    bool fits = true;
    for_each_stmt({stmt}, [&](const Stmt& inner) {
      fits &= inner.as<While>() == nullptr &&
              (inner.as<For>() == nullptr || trip_count(*inner.as<For>()).as_integer());
      for (const Symbol& symbol : symbols_used_by(inner)) fits &= !sides_.is_bound_to_host(symbol);
      if (has_float64_) return;
      for_each_node(expressions(inner), [&](const Expr& e) { fits &= e.type() != Type::f64; });
    });
    return fits && (!holds_any<For>({stmt}) ||
                    analysis::work({stmt}).as_integer().value_or(most_work) < most_work);
  }

  [[nodiscard]] bool is_array(const Symbol& symbol) const {
    return sides_.is_buffer(symbol) &&
           (!sides_.buffer(symbol).shape.empty() || parameters_.contains(symbol));
  }

  void survey(const Body& body, bool in_loop) {
    if (in_loop) changing_.merge(buffers_written_in(body));
    for (const Stmt& stmt : body) {
      if (!sides_.is_control(stmt) && is_small(stmt)) {
        const auto* let = stmt.as<Let>();
        small_.push_back({symbols_in({stmt}),
                          let != nullptr ? SymbolSet{let->var} : buffers_written_in({stmt}),
                          in_loop ? std::optional(stmt) : std::nullopt});
        continue;
      }
      const bool repeats = in_loop || (stmt.as<While>() != nullptr && sides_.is_control(stmt));
      Body on_host = sides_.host_part(stmt);
      if (is_kernel(stmt)) on_host = launch_of(stmt);
      for (const Symbol& symbol : symbols_in(on_host)) {
        if (repeats || !sides_.is_buffer(symbol)) wanted_.insert(symbol);
      }
      host_owned_.merge(buffers_written_in(on_host));
      const SymbolSet written = buffers_written_in({stmt});
      for (const Symbol& buffer : sides_.device_buffers(stmt)) {
        if (is_array(buffer) || written.contains(buffer)) resident_.insert(buffer);
      }
      if (!sides_.is_control(stmt)) continue;
      for (const Body* inner : bodies(stmt)) survey(*inner, in_loop || is_any<For, While>(stmt));
    }
  }

  /// What the host evaluates to launch a kernel.
  static Body launch_of(const Stmt& kernel) {
    Body lets;
    for_each_stmt({kernel}, [&](const Stmt& stmt) {
      const auto* tune = stmt.as<Tune>();
      if (is_kernel(stmt)) lets.push_back(map_bodies(stmt, [](const Body&) { return Body(); }));
      for (const Stmt& inner : tune != nullptr ? tune->body : Body()) {
        if (!is_kernel(inner)) lets.push_back(inner);
      }
    });
    return lets;
  }

  /// A small array that a loop keeps changing, and handing to the device, is better made there.
  void draw_in_arrays() {
    for (std::size_t before = 0; std::exchange(before, resident_.size()) != resident_.size();) {
      SymbolSet fed = resident_;
      for (const auto& [used, defined, repeated] : std::views::reverse(small_)) {
        if (!repeated || !intersects(defined, fed)) continue;
        for (const Symbol& symbol : used) {
          if (!sides_.is_buffer(symbol)) fed.insert(symbol);
          if (is_array(symbol) && changing_.contains(symbol) && !host_owned_.contains(symbol))
            resident_.insert(symbol);
        }
      }
    }
  }

  /// Where a loop boils down several of the device's numbers, only the outcome need cross. That
  /// goes for the elements of small arrays that it derives from them too.
  void combine_on_device() {
    SymbolSet derived = resident_;
    std::erase_if(derived, [&](const Symbol& symbol) { return !changing_.contains(symbol); });
    for (const auto& [used, defined, repeated] : small_) {
      if (!repeated || !intersects(used, derived)) continue;
      const auto is_number = [&](const Symbol& s) { return resident_.contains(s) && !is_array(s); };
      auto count = repeated->as<Let>() != nullptr ? std::ranges::count_if(used, is_number) : 0;
      for (const analysis::Access& access : analysis::effects({*repeated}).accesses) {
        if (!access.writes && is_array(access.buffer) && derived.contains(access.buffer))
          count += access.loops.empty() ? 1 : 2;
      }
      derived.insert(defined.begin(), defined.end());
      if (count > 1 && !intersects(defined, host_owned_))
        resident_.insert(defined.begin(), defined.end());
    }
  }

  /// What the host needs for something that it needs, it needs too.
  void spread_wishes() {
    for (std::size_t before = 0; std::exchange(before, wanted_.size()) != wanted_.size();) {
      for (auto small = small_.rbegin(); small != small_.rend(); ++small) {
        if (intersects(small->defined, wanted_) && !intersects(small->defined, resident_))
          wanted_.insert(small->used.begin(), small->used.end());
      }
    }
  }

  void choose() {
    moved_.resize(small_.size());
    for (bool changed = true; std::exchange(changed, false);) {
      for (std::size_t i = 0; i < small_.size(); ++i) {
        const SymbolSet& used = small_[i].used;
        const SymbolSet& defined = small_[i].defined;
        const bool is_needed = intersects(defined, wanted_) || intersects(defined, host_owned_);
        if (moved_[i] ||
            !(intersects(defined, resident_) || (intersects(used, resident_) && !is_needed)))
          continue;
        moved_[i] = changed = true;
        resident_.insert(defined.begin(), defined.end());
      }
    }
  }

  static Stmt as_device_work(const Body& run) {
    const auto* store = run.size() == 1 ? run[0].as<Store>() : nullptr;
    const auto loads = [](const Expr& e) { return e.node().reads_memory; };
    if (store == nullptr || store->accumulate || std::ranges::any_of(expressions(*store), loads))
      return lone_thread(run);
    return Fill{store->buffer, store->value, store->indices};
  }

  Sides sides_;
  bool has_float64_;
  SymbolSet parameters_;
  SymbolSet resident_;        ///< What the device has, and should keep.
  SymbolSet changing_;        ///< What a loop writes.
  SymbolSet wanted_;          ///< What the host should compute itself.
  SymbolSet host_owned_;      ///< What a long statement of the host's writes.
  std::vector<Small> small_;  ///< In the order of the text,
  std::vector<bool> moved_;   ///< with the decision for each.
  std::size_t next_ = 0;
  Substitution cells_;
};

}  // namespace

Program move_scalar_work(Program program, const std::vector<Routine>& offered, bool has_float64,
                         const std::vector<Symbol>& kept) {
  program.body = Mover(program, offered, has_float64, kept).move(program.body);
  return program;
}

}  // namespace outboard::transform
