#include "transform/form_sweeps.hpp"

#include <algorithm>

#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/symbols.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

class Former {
 public:
  Former(const For& loop, std::size_t rank, std::size_t axes)
      : locals_(declared_in({loop})), time_(loop.range.var), rank_(rank), axes_(axes) {}

  Body sweeps(const Body& body) {
    Body result;
    for (const Stmt& stmt : body) {
      const auto* branch = stmt.as<If>();
      const auto* alloc = stmt.as<Alloc>();
      if (alloc != nullptr && !alloc->buffer.shape.empty() && !alloc->buffer.layout.resizable &&
          std::ranges::none_of(symbols_used_by(stmt),
                               [&](auto& symbol) { return locals_.contains(symbol); })) {
        allocations.push_back(stmt);
      } else if (branch != nullptr && !branch->condition.node().reads_memory) {
        append(result, distributed(*branch));
      } else {
        result.push_back(with_unit_loops(stmt));
      }
    }
    return result;
  }

  Body allocations;

 private:
  Body distributed(const If& branch) {
    const If inner{branch.condition, sweeps(branch.then), sweeps(branch.otherwise)};
    Body result;
    for (const bool arm : {true, false}) {
      for (const Stmt& stmt : arm ? inner.then : inner.otherwise) {
        if (stmt.as<Let>() != nullptr || stmt.as<Alloc>() != nullptr) return {inner};
        result.emplace_back(If{arm ? branch.condition : !branch.condition, {stmt}});
      }
    }
    return result;
  }

  [[nodiscard]] Stmt with_unit_loops(const Stmt& stmt) const {
    std::vector<For> loops =
        stmt.as<For>() != nullptr ? perfect_nest(*stmt.as<For>()) : std::vector<For>();
    const Body body = loops.empty() ? Body{stmt} : loops.back().body;
    const auto* store = body.empty() ? nullptr : body.back().as<Store>();
    if (store == nullptr || loops.size() >= rank_ || store->indices.size() < rank_) return stmt;
    // A leading index beyond the grid's is a level in time.
    const bool has_level = store->indices.size() > rank_ && !store->indices.back().as_integer();
    const bool is_level =
        has_level || (store->indices.size() > rank_ && mentions(store->indices[0], {time_}));
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      const Expr& index = store->indices[axis + (is_level ? 1 : 0)];
      if (axis < loops.size() && mentions(index, {loops[axis].range.var})) continue;
      if (index.node().reads_memory || mentions(index, locals_)) return stmt;
      loops.insert(loops.begin() + static_cast<std::ptrdiff_t>(axis),
                   For{{Symbol("edge", Type::i64), index, index + 1}, {}, LoopKind::parallel});
    }
    return nest(loops, body)[0];
  }

  SymbolSet locals_;
  Symbol time_;
  std::size_t rank_;
  std::size_t axes_;
};

}  // namespace

Program form_sweeps(const Program& program, const Symbol& time_loop, std::size_t rank,
                    std::size_t axes) {
  For loop = find_loop(program, time_loop);
  if (loop.kind != LoopKind::serial) return program;
  Former former(loop, rank, axes);
  loop.body = former.sweeps(loop.body);
  former.allocations.emplace_back(loop);
  return replace_loop(program, time_loop, former.allocations);
}

}  // namespace outboard::transform
