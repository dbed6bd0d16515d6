#include "ir/vector_loop.hpp"

#include <algorithm>
#include <bit>

#include "ir/build.hpp"
#include "ir/printer.hpp"

namespace outboard::ir {
namespace {

/// Whether the index is the variable plus something that is the same in all lanes.
bool advances_with(const Expr& index, const Symbol& var, const SymbolSet& varying) {
  if (index == Expr(var)) return true;
  const auto* sum = index.operands_of(OpCode::add);
  const auto* terms = sum != nullptr ? sum : index.operands_of(OpCode::sub);
  if (terms == nullptr) return false;
  if (!mentions((*terms)[1], varying)) return advances_with((*terms)[0], var, varying);
  return sum != nullptr && !mentions((*sum)[0], varying) && advances_with((*sum)[1], var, varying);
}

std::optional<std::string> access_obstacle(const For& loop, const SymbolSet& varying,
                                           const Buffer& buffer, const std::vector<Expr>& indices,
                                           bool writes) {
  const auto varies = [&](const Expr& index) { return mentions(index, varying); };
  const auto because = [&](const char* reason) {
    return print(load(buffer.symbol, indices)) + reason;
  };
  if (std::ranges::none_of(indices, varies)) {
    return writes ? std::optional(because(" is written by every lane")) : std::nullopt;
  }
  const bool wraps = buffer.layout.ring && indices.size() == 1;
  if (std::any_of(indices.begin(), indices.end() - 1, varies) || wraps ||
      strides(buffer).back() != Expr(1) ||
      !advances_with(indices.back(), loop.range.var, varying)) {
    return because(" is not contiguous");
  }
  if (buffer.symbol.type() == Type::boolean) return because(" holds booleans");
  if (!loop.lanes.masked) return std::nullopt;
  if (info(buffer.symbol.type()).bytes < 4) return because(" is too narrow to mask");
  const auto [base, offset] = split_offset(indices.back());
  if (buffer.layout.alignment % loop.lanes.count != 0 || base != Expr(loop.range.var) ||
      2 * loop.lanes.count * info(buffer.symbol.type()).bytes > slack_bytes ||
      (writes && offset % loop.lanes.count != 0)) {
    return because(" is not aligned");
  }
  return std::nullopt;
}

}  // namespace

SymbolSet varying_symbols(const For& loop) {
  SymbolSet varying{loop.range.var};
  for (const Stmt& stmt : loop.body) {
    const auto* let = stmt.as<Let>();
    if (let != nullptr && mentions(let->value, varying)) varying.insert(let->var);
  }
  return varying;
}

std::optional<std::string> vector_obstacle(const For& loop,
                                           const std::unordered_map<Symbol, Buffer>& buffers) {
  const int lanes = loop.lanes.count;
  if (lanes < 2 || lanes > 16 || !std::has_single_bit(unsigned(lanes))) {
    return "it needs 2, 4, 8 or 16 lanes";
  }
  if (loop.step != 1) return "its step is not 1";
  if (loop.lanes.shuffled && !loop.lanes.masked) return "only a masked loop can shuffle";
  const SymbolSet varying = varying_symbols(loop);
  std::optional<std::string> obstacle;
  const auto access = [&](const Symbol& buffer, const std::vector<Expr>& indices, bool writes) {
    if (!obstacle) obstacle = access_obstacle(loop, varying, buffers.at(buffer), indices, writes);
  };
  for (const Stmt& stmt : loop.body) {
    if (const auto* store = stmt.as<Store>()) {
      access(store->buffer, store->indices, true);
    } else if (const auto* hint = stmt.as<Prefetch>()) {
      SymbolSet lets = varying;
      lets.erase(loop.range.var);
      if (mentions(load(hint->buffer, hint->indices), lets)) return "a prefetch differs by lane";
    } else if (stmt.as<Let>() == nullptr) {
      return "it holds more than lets and stores";
    }
    for_each_node(expressions(stmt), [&](const Expr& node) {
      if (const auto* read = node.as<Load>()) access(read->buffer, read->indices, false);
      if (node.as<Reduce>() != nullptr) obstacle = "it holds a reduction";
    });
  }
  return obstacle;
}

}  // namespace outboard::ir
