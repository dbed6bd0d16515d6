#pragma once

#include <cstdint>
#include <span>

#include "ir/program.hpp"

namespace outboard::analysis {

/// The cost of a node's real arithmetic, in additions, without that of its operands.
std::int64_t own_cost(const ir::Expr& node);

/// The cost of the real arithmetic in expressions. Shared parts count once.
std::int64_t arithmetic_cost(std::span<const ir::Expr> roots);

/// The cost of going once through the statements: their arithmetic, loads and stores.
std::int64_t statement_cost(const ir::Body& body);

/// The bytes that the statements stream for each point of `axes` nested loops: one element for
/// each buffer that such a nest indexes by all of them, and for each of its time levels.
std::int64_t bytes_per_point(const ir::Program& program, const ir::Body& body, std::size_t axes);

/// The rough cost of one run of the statements, in additions, as an index that can
/// be evaluated before them.
ir::Expr work(const ir::Body& body);

}  // namespace outboard::analysis
