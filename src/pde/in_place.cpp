#include "pde/in_place.hpp"

#include <algorithm>
#include <optional>

#include "ir/traverse.hpp"
#include "support/error.hpp"

namespace outboard::pde::detail {
namespace {

/// A read of the field that a sweep writes, seen from the node that is being written.
struct Read {
  /// Along each of the sweep's ranges, if it is the same at every node.
  std::vector<std::optional<std::int64_t>> distances;
  bool overlaps = true;  ///< It may touch a node that the sweep writes.
  bool shares_a_slot =
      false;  ///< It is of another level, which a ring may keep in the same memory.

  [[nodiscard]] bool is_regular() const {
    return std::ranges::all_of(distances, [](auto d) { return d.has_value(); });
  }
  [[nodiscard]] bool is_of_a_neighbour() const {
    return overlaps && std::ranges::any_of(distances, [](auto d) { return d != 0; });
  }
};

std::optional<std::int64_t> distance(const ir::Expr& from, const ir::Expr& to) {
  const auto a = ir::split_offset(from);
  const auto b = ir::split_offset(to);
  return a.base == b.base ? std::optional(b.offset - a.offset) : std::nullopt;
}

/// Gives nothing for another level, or for another row than the only one that is written.
std::optional<Read> read_of(const ir::Load& load, const Sweep& sweep, const Field& target) {
  Read read;
  read.distances.assign(sweep.ranges.size(), 0);
  for (std::size_t i = 0; i < load.indices.size(); ++i) {
    const ir::Expr& written = sweep.store.indices[i];
    auto apart = distance(written, load.indices[i]);
    if (is_temporal(target.axes[i])) {
      if (apart == 0) continue;
      if (!target.is_ring || apart.value_or(0) % target.shape[i] != 0) return std::nullopt;
      read.shares_a_slot = true;
      continue;
    }
    const auto stores = analysis::value_range(written, sweep.bounds);
    const auto loads = analysis::value_range(load.indices[i], sweep.bounds);
    const bool wraps = target.grid && target.grid->wraps(target.axes[i]);
    if (stores && loads && (!wraps || (loads->low >= 0 && loads->high < target.shape[i]))) {
      const bool meets = loads->low <= stores->high && stores->low <= loads->high;
      read.overlaps &= meets;
      if (stores->low == stores->high && loads->low == loads->high) {
        if (!meets) return std::nullopt;
        apart = 0;
      }
    }
    const auto range = std::ranges::find(sweep.ranges, ir::split_offset(written).base,
                                         [](const ir::Range& r) { return ir::Expr(r.var); });
    if (range == sweep.ranges.end()) {
      if (apart.value_or(0) != 0) return std::nullopt;
    } else if (auto& known = read.distances[range - sweep.ranges.begin()]; apart != 0) {
      known = known == 0 ? apart : std::nullopt;
    }
  }
  return read;
}

std::vector<Read> reads_in(const ir::Expr& value, const Sweep& sweep, const Field& target) {
  std::vector<Read> reads;
  ir::for_each_node(value, [&](const ir::Expr& node) {
    const auto* load = node.as<ir::Load>();
    if (load == nullptr || load->buffer != sweep.store.buffer) return;
    if (auto read = read_of(*load, sweep, target)) reads.push_back(std::move(*read));
  });
  return reads;
}

/// A range runs down if the reads that first differ along it all lie above the node.
Way way_along(std::size_t range, const std::vector<Read>& reads) {
  bool above = false;
  bool below = false;
  for (const Read& read : reads) {
    const auto first = std::ranges::find_if(read.distances, [](auto d) { return d != 0; });
    if (read.shares_a_slot || first != read.distances.begin() + range || !*first) continue;
    (**first > 0 ? above : below) = true;
  }
  return above && !below ? Way::down : Way::up;
}

[[noreturn]] void refuse(const Equation& equation, std::string_view how, std::string_view remedy) {
  fail(Error::Kind::value, equation.where,
       "the equation for {} reads values that it also writes, {}.\n{}", equation.lhs.str(), how,
       remedy);
}

constexpr std::string_view copy_first = "Copy the field to another first, and read the copy.";

}  // namespace

std::vector<Way> order_of(const Sweep& sweep, const Field& target, const Equation& equation) {
  if (sweep.is_empty()) return {};
  ir::for_each_node(sweep.store.value, [&](const ir::Expr& node) {
    if (node.as<ir::Reduce>() == nullptr) return;
    if (std::ranges::any_of(reads_in(node, sweep, target), &Read::overlaps)) {
      refuse(equation, "inside its sum", copy_first);
    }
  });
  const std::vector<Read> reads = reads_in(sweep.store.value, sweep, target);
  const auto recurs = [](const Read& read) {
    return !read.shares_a_slot && read.is_of_a_neighbour();
  };
  if (std::ranges::none_of(reads, recurs)) return {};

  std::vector<Way> order;
  for (std::size_t i = 0; i < sweep.ranges.size(); ++i) order.push_back(way_along(i, reads));
  const bool runs_down = std::ranges::count(order, Way::down) > 0;
  for (const Read& read : reads) {
    if (read.shares_a_slot && read.is_of_a_neighbour()) {
      refuse(equation, "and also other nodes of a level that its ring keeps in the same slot",
             "Keep more levels.");
    }
    const bool looks_up = std::ranges::any_of(read.distances, [](auto d) { return d > 0; });
    if (!read.shares_a_slot && !read.is_regular() && (runs_down || (looks_up && read.overlaps))) {
      refuse(equation, "both above each node and at no fixed distance, so its sweep has no order",
             copy_first);
    }
  }
  return order;
}

ir::Stmt swept(const std::vector<ir::Range>& ranges, const std::vector<Way>& order,
               const ir::Store& store) {
  if (order.empty()) return ir::Map{ranges, {store}};
  ir::Body body{store};
  for (std::size_t i = ranges.size(); i-- > 0;) {
    const ir::Range& range = ranges[i];
    if (order[i] == Way::up) {
      body = {ir::For{range, body}};
      continue;
    }
    const ir::Symbol done("nodes_done", ir::Type::i64);
    body = {ir::For{{done, 0, range.end - range.begin},
                    ir::substitute(body, {{range.var, range.end - 1 - done}})}};
  }
  return body.front();
}

}  // namespace outboard::pde::detail
