#include "transform/tables.hpp"

#include <algorithm>
#include <utility>

#include "analysis/shifts.hpp"
#include "ir/build.hpp"
#include "ir/traverse.hpp"

namespace outboard::transform {

using namespace ir;

std::vector<Range> Tables::Table::box() const {
  std::vector<Range> result;
  for (std::size_t axis = 0; axis < ranges.size(); ++axis) {
    const auto& [var, begin, end] = ranges[axis];
    result.push_back({var, begin + lowest[axis], end + highest[axis]});
  }
  return result;
}

/// Added to a variable to give an index. Where possible it keeps the alignment of rows.
Expr Tables::Table::bias(std::size_t axis) const {
  const Expr first = ranges[axis].begin + lowest[axis];
  return first.as_integer() && axis + 1 == ranges.size() ? ceil_div(-first, 16) * 16 : -first;
}

std::size_t Tables::add(const Expr& part, const std::vector<Range>& ranges, Expr needed) {
  const auto [pattern, offsets] = analysis::Shifts(ranges)(part);
  Use use{0, {}};
  std::vector<Range> used;
  std::vector<std::int64_t> shift;
  Substitution unshifted;
  for (std::size_t axis = 0; axis < ranges.size(); ++axis) {
    const auto& [var, begin, end] = ranges[axis];
    needed = needed && less(begin, end);
    if (!offsets[axis]) continue;
    if (used.size() == vars_.size()) vars_.push_back(var.twin());
    used.push_back({vars_[used.size()], begin, end});
    shift.push_back(pattern ? *offsets[axis] : 0);
    use.place.push_back(var + shift.back());
    unshifted.emplace(var, used.back().var - shift.back());
  }
  const Expr formula = substitute(part, unshifted);
  const auto same = [&](const Table& table) {
    return table.formula == formula && table.ranges == used && table.needed == needed;
  };
  use.table = std::ranges::find_if(tables_, same) - tables_.begin();
  if (use.table == tables_.size()) {
    tables_.push_back({Symbol(name_, part.type()), formula, used, shift, shift, needed});
  }
  Table& table = tables_[use.table];
  for (std::size_t axis = 0; axis < used.size(); ++axis) {
    table.lowest[axis] = std::min(table.lowest[axis], shift[axis]);
    table.highest[axis] = std::max(table.highest[axis], shift[axis]);
  }
  uses_.push_back(std::move(use));
  return uses_.size() - 1;
}

Expr Tables::element(std::size_t use) const {
  const Table& table = tables_[uses_[use].table];
  std::vector<Expr> indices = uses_[use].place;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    indices[axis] = indices[axis] + table.bias(axis);
  }
  return load(table.buffer, std::move(indices));
}

Body Tables::allocations() const {
  Body body;
  for (const Table& table : tables_) {
    std::vector<Expr> shape;
    for (const Range& range : table.box()) shape.push_back(range.end + table.bias(shape.size()));
    body.emplace_back(Alloc{aligned_buffer(table.buffer, shape)});
  }
  return body;
}

Body Tables::computations() const {
  std::vector<std::pair<Expr, Map>> groups;
  for (const Table& table : tables_) {
    const std::vector<Range> box = table.box();
    Store store{table.buffer, {}, table.formula};
    for (const Range& range : box) {
      store.indices.push_back(range.var + table.bias(store.indices.size()));
    }
    auto group = std::ranges::find_if(groups, [&](auto& other) {
      return other.first == table.needed && other.second.ranges == box;
    });
    if (group == groups.end()) group = groups.insert(group, {table.needed, Map{box, {}}});
    group->second.stores.push_back(std::move(store));
  }
  Body body;
  for (const auto& [needed, map] : groups) {
    const Body filling = duplicate({map});
    append(body, needed == boolean(true) ? filling : Body{If{needed, filling}});
  }
  return body;
}

}  // namespace outboard::transform
