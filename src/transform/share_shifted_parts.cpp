#include "transform/share_shifted_parts.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/cost.hpp"
#include "analysis/shifts.hpp"
#include "ir/build.hpp"
#include "ir/traverse.hpp"
#include "transform/tables.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

/// Shifted copies of one formula.
struct Copies {
  std::vector<Expr> parts;
  std::int64_t saving = 0;
};

bool is_used(const std::optional<std::int64_t>& offset) { return offset.has_value(); }

/// The formulas that use all of the map's variables, those that save the most first.
std::vector<Copies> find_copies(const Stmt& stmt) {
  analysis::Shifts shifts(stmt.as<Map>()->ranges);
  std::map<std::int64_t, Copies> by_pattern;
  for_each_node(expressions(stmt), [&](const Expr& node) {
    const auto& [pattern, offsets] = shifts(node);
    const bool fills_the_box = std::ranges::all_of(offsets, is_used);
    if (pattern && fills_the_box && is_real(node.type()) && node.as<Op>() != nullptr) {
      by_pattern[*pattern].parts.push_back(node);
    }
  });
  const auto cost = [&](std::span<const Expr> roots) {
    std::int64_t total = 0;
    for_each_node(roots, [&](const Expr& node) {
      const auto& offsets = shifts(node).offsets;
      if (std::ranges::none_of(offsets, is_used)) return;
      total += node.as<Load>() != nullptr ? 1 : analysis::own_cost(node);
    });
    return total;
  };
  std::vector<Copies> found;
  for (auto& [pattern, copies] : by_pattern) {
    if (copies.parts.size() < 2) continue;
    // Each copy becomes a load.
    copies.saving = cost(copies.parts) - cost({copies.parts.data(), 1}) - std::ssize(copies.parts);
    found.push_back(std::move(copies));
  }
  std::ranges::stable_sort(found, std::greater(), &Copies::saving);
  return found;
}

class Sharer {
 public:
  Sharer(const Stmt& top, std::int64_t least_saving)
      : locals_(declared_in({top})), least_saving_(std::max<std::int64_t>(least_saving, 1)) {}

  /// Arrays that the iterations of a loop would share stay out of one that is not serial.
  Body share(const Body& body) {
    Body result;
    for (const Stmt& stmt : body) {
      const auto* loop = stmt.as<For>();
      if (stmt.as<Map>() != nullptr) {
        append(result, share_in_map(stmt));
      } else if (loop != nullptr && loop->kind != LoopKind::serial) {
        result.push_back(stmt);
      } else {
        result.push_back(map_bodies(stmt, [&](const Body& inner) { return share(inner); }));
      }
    }
    return result;
  }

  Body take_allocations() { return std::move(allocations_); }

 private:
  Body share_in_map(const Stmt& stmt) {
    const std::vector<Range> ranges = stmt.as<Map>()->ranges;
    const auto moves = [&](const Expr& e) { return e.node().reads_memory || mentions(e, locals_); };
    for (const Range& range : ranges) {
      if (moves(range.begin) || moves(range.end)) return {stmt};
    }
    // One round takes formulas with no arithmetic in common; the next sees what is left to save.
    Tables tables("shared");
    std::unordered_map<Expr, std::size_t> uses;
    std::unordered_set<Expr> taken;
    for (const auto& [parts, saving] : find_copies(stmt)) {
      if (saving < least_saving_) break;
      std::vector<Expr> inside;
      for_each_node(parts, [&](const Expr& node) {
        if (node.as<Op>() != nullptr && node.node().reads_memory) inside.push_back(node);
      });
      if (std::ranges::any_of(inside, [&](const Expr& e) { return taken.contains(e); })) continue;
      if (inside.empty() && !uses.empty()) continue;
      taken.insert(inside.begin(), inside.end());
      for (const Expr& part : parts) uses[part] = tables.add(part, ranges, boolean(true));
    }
    if (uses.empty()) return {stmt};
    Substitution loads;
    for (const auto& [part, use] : uses) loads.emplace(part, tables.element(use));
    append(allocations_, tables.allocations());
    Body result = tables.computations();
    append(result, substitute(Body{stmt}, loads));
    return share(result);
  }

  SymbolSet locals_;
  std::int64_t least_saving_;
  Body allocations_;
};

}  // namespace

Program share_shifted_parts(Program program, std::int64_t least_saving) {
  Body body;
  for (const Stmt& stmt : program.body) {
    Sharer sharer(stmt, least_saving);
    const Body shared = sharer.share({stmt});
    append(body, sharer.take_allocations());
    append(body, shared);
  }
  program.body = std::move(body);
  return program;
}

}  // namespace outboard::transform
