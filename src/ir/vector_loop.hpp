#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "ir/traverse.hpp"

namespace outboard::ir {

/// The variables whose values differ between the lanes of a vector loop.
SymbolSet varying_symbols(const For& loop);

/// Why the loop cannot run with its `lanes`, if it cannot. A vector loop holds only lets, stores
/// and prefetches. Each access is the same in all lanes or runs along a contiguous last axis;
/// masked loops need aligned buffers, and stores at whole vectors from the loop's own index.
std::optional<std::string> vector_obstacle(const For& loop,
                                           const std::unordered_map<Symbol, Buffer>& buffers);

}  // namespace outboard::ir
