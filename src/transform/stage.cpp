#include "transform/stage.hpp"

#include <algorithm>
#include "analysis/effects.hpp"
#include "analysis/solver.hpp"
#include "analysis/sums.hpp"
#include "ir/build.hpp"
#include "ir/sites.hpp"
#include "ir/symbols.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

using analysis::Access;

struct StagedSpan {
  Expr begin;
  Expr end;
};

/// Bounds the indices of some statements by what is known before them.
class Footprint {
 public:
  explicit Footprint(const Body& body) : locals_(declared_in(body)) {
    for_each_stmt(body, [&](const Stmt& stmt) {
      if (const auto* loop = stmt.as<For>()) ranges_.emplace(loop->range.var, loop->range);
    });
  }

  [[nodiscard]] bool is_fixed(const Expr& index) const {
    return !index.node().reads_memory && !mentions(index, locals_);
  }

  [[nodiscard]] std::optional<Expr> extreme(const Expr& index, bool greatest) const {
    const analysis::Sum sum = analysis::to_sum(index);
    Expr total = sum.constant;
    for (const auto& [part, factor] : sum.terms) {
      const auto range = ranges_.find(part);
      if (range == ranges_.end() && !is_fixed(part)) return std::nullopt;
      const bool at_end = greatest == (factor > 0);
      const std::optional<Expr> value =
          range == ranges_.end()
              ? part
              : extreme(at_end ? range->second.end - 1 : range->second.begin, at_end);
      if (!value) return std::nullopt;
      total = total + *value * factor;
    }
    return total;
  }

  [[nodiscard]] std::optional<StagedSpan> span(const std::vector<Access>& reads,
                                               std::size_t axis) const {
    std::optional<StagedSpan> hull;
    for (const Access& read : reads) {
      const auto low = extreme(read.indices[axis], false);
      const auto high = extreme(read.indices[axis], true);
      if (!low || !high) return std::nullopt;
      hull = hull ? StagedSpan{lesser(hull->begin, *low), -lesser(-hull->end, -*high - 1)}
                  : StagedSpan{*low, *high + 1};
    }
    return hull;
  }

 private:
  static Expr lesser(const Expr& a, const Expr& b) {
    const analysis::Sum difference = analysis::to_sum(a - b);
    if (!difference.terms.empty()) return min(a, b);
    return analysis::to_index(analysis::to_sum(difference.constant <= 0 ? a : b));
  }

  SymbolSet locals_;
  std::unordered_map<Expr, Range> ranges_;
};

}  // namespace

Outcome<Body> staged(const Body& body, const Buffer& buffer, const std::vector<Expr>& facts) {
  const std::string& name = buffer.symbol.name();
  std::vector<Access> reads = analysis::effects(body).accesses;
  std::erase_if(reads, [&](const Access& access) { return access.buffer != buffer.symbol; });
  if (reads.empty() || buffer.shape.empty()) return refuse("the loop reads no array {}", name);
  for (const Access& access : reads) {
    if (access.writes || access.anywhere || buffer.layout.resizable)
      return refuse("{} cannot be staged, because of {}", name, access.str());
  }
  const Footprint footprint(body);
  Buffer copy{Symbol(name + "_staged", buffer.symbol.type()), {}};
  std::vector<For> loops;
  std::vector<Expr> source;
  std::vector<std::optional<Expr>> origins;
  Expr is_inside = boolean(true);
  for (std::size_t axis = 0; axis < buffer.shape.size(); ++axis) {
    const bool is_level = buffer.layout.ring && axis == 0;
    const StagedSpan whole{-halo(buffer, axis), buffer.shape[axis] + halo(buffer, axis)};
    const Expr& first = reads[0].indices[axis];
    const auto agrees = [&](const Access& read) { return read.indices[axis] == first; };
    if (footprint.is_fixed(first) && std::ranges::all_of(reads, agrees)) {
      if (!is_level) is_inside = is_inside && at_most(whole.begin, first) && less(first, whole.end);
      source.push_back(first);
      origins.emplace_back();
      continue;
    }
    std::optional<StagedSpan> span = footprint.span(reads, axis);
    if (!span && is_level) return refuse("the time levels of {} that are read are not known", name);
    if (span && !is_level)
      span = StagedSpan{max(span->begin, whole.begin), min(span->end, whole.end)};
    const auto [begin, end] = span.value_or(whole);
    copy.shape.push_back(span ? max(end - begin, 0) : end - begin);
    loops.push_back({{Symbol("i", Type::i64), begin, end}, {}, LoopKind::parallel});
    source.emplace_back(loops.back().range.var);
    origins.emplace_back(begin);
  }
  const auto place = [&](const std::vector<Expr>& indices) {
    Load element{copy.symbol, {}};
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      if (origins[axis]) element.indices.push_back(indices[axis] - *origins[axis]);
    }
    return element;
  };
  const Stmt store = Store{copy.symbol, place(source).indices, load(buffer.symbol, source)};
  Body result{Alloc{copy}};
  const Body copying = nest(loops, {store});
  append(result, analysis::satisfy({{!is_inside}, facts}) ? Body{If{is_inside, copying}} : copying);
  append(result, redirect(body, buffer.symbol, place));
  return result;
}

Outcome<Program> stage(const Program& program, const Symbol& loop, const Symbol& buffer) {
  For changed = find_loop(program, loop);
  const Outcome<Body> body =
      staged(changed.body, all_buffers(program).at(buffer), analysis::range_facts(changed.range));
  if (!body) return body.refusal();
  changed.body = *body;
  return replace_loop(program, loop, {changed});
}

}  // namespace outboard::transform
