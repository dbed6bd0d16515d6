#pragma once

#include <set>
#include <string>
#include <string_view>

#include "ir/expr.hpp"

namespace outboard::emit {

/// A scalar type, or a vector of it. Vector booleans are i32 lanes of 0 or -1.
struct CType {
  ir::Type element;
  int lanes = 1;

  [[nodiscard]] int bytes() const { return info(element).bytes * lanes; }
  [[nodiscard]] CType scalar() const { return {element}; }
};

/// The types and small functions at the top of a generated file. Each method gives a name, and
/// defines it on first use. Nothing is included, since headers take longer to compile than a
/// kernel; the C compiler's own builtins are used where it has them, with portable code otherwise.
class CLibrary {
 public:
  CLibrary();

  std::string type(CType type);
  /// The vector type that may lie at any element's address.
  std::string unaligned_type(CType type);

  /// An operator that has no infix spelling. `type` is that of its last operand.
  std::string operation(ir::OpCode code, CType type);
  /// `f(scalar)`: the scalar in every lane.
  std::string broadcast(CType type);
  /// `f(first)`: first, first + 1, and so on, as i64.
  std::string ramp(int lanes);
  /// `f(low, high)`: the lanes from `by` on of two vectors end to end.
  std::string shift(CType type, int by);
  /// `f(address, value, mask)`: stores the lanes whose bits are set, at an aligned address.
  std::string masked_store(CType type);

  /// `ob_flush_denormals()` returns the thread's old mode, for `ob_restore_mode(mode)`.
  void need_denormal_control();
  /// For loops on threads:
  /// - `ob_signal(progress, stage)` and `ob_await(progress, stage)`;
  /// - `ob_abandon(team, number, failure)` keeps the failure of the lowest iteration, and
  ///   `ob_overtaken(team, number)` tells whether a lower one has failed;
  /// - `ob_claim_next(claim, count, taken)` gives a thread its own even share of the iterations.
  ///   With a zeroed counter in `taken` for each thread, it gives that in short runs, and then what
  ///   is left of the others' shares, so that even loops keep their data in each core's cache;
  /// - `ob_join(runtime, team)` has the calling thread poll until the others have finished.
  void need_threads();

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string define(std::string name, std::string_view definition);
  std::string function(std::string name, std::string_view result, std::string_view parameters,
                       std::string_view body);

  std::set<std::string> defined_;
  std::string text_;
};

}  // namespace outboard::emit
