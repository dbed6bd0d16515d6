#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/effects.hpp"

namespace outboard::analysis {

// What the form of the indices tells of a loop, without the solver.

/// An axis on which all the accesses have one index, which differs between any two iterations. Each
/// iteration then keeps to elements of its own. `locals` are the symbols that the loop declares.
std::optional<std::size_t> private_axis(std::span<const Access* const> accesses,
                                        const ir::Symbol& loop, const ir::SymbolSet& locals);

/// Whether every buffer that the accesses write, but for those excused, has such an axis.
bool keep_to_themselves(std::span<const Access> accesses, const ir::Symbol& loop,
                        const ir::SymbolSet& locals, const ir::SymbolSet& excused = {});

/// The buffers of which the accesses only accumulate, with indices that use none of the locals.
ir::SymbolSet accumulated(const ir::Body& body, const ir::SymbolSet& locals);

enum class Stride : std::uint8_t {
  none,
  small,  ///< To the next element or nearly, forwards or backwards.
  large,
};

/// How far an access moves in memory when a variable rises by 1.
Stride stride_along(const ir::Buffer& buffer, const std::vector<ir::Expr>& indices,
                    const ir::Symbol& var);

}  // namespace outboard::analysis
