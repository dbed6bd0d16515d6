#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "emit/c_expressions.hpp"

namespace outboard::emit {

/// Roughly how many iterations of inner loops pass between polls.
inline constexpr int full_fuel = 1 << 20;

/// Writes how the code that one thread runs talks to the runtime. That code is the whole function,
/// or a thread's part of a loop, and has its own `status` (the failure, if any), `held` (the
/// allocations that a failure must release) and `fuel` (the work left before the next poll).
class Strand {
 public:
  /// Declares all but `fuel`, and enters the program's floating-point mode.
  Strand(CFile& file, const ir::Body& body);
  /// Restores the thread's mode.
  void finish();

  /// The host's code runs in the caller's floating-point mode, and new threads start in it.
  void in_callers_mode(const std::function<void()>& write);

  /// The label that a failure goes to, once `status` is set.
  [[nodiscard]] const std::string& failed() const { return failed_; }
  void place_failed_label();

  /// Calls a function that may fail, in one of the runtime's tables.
  void ask(std::string_view function, const std::string& arguments = "",
           std::string_view table = "runtime");

  /// Gives an expression for the memory. The owner is its buffer, or a loop's variable.
  std::string allocate(const ir::Symbol& owner, std::string_view type, const std::string& count);
  void release(const ir::Symbol& owner);

  /// Counts an iteration, and polls when enough work has been done.
  void poll();
  /// Counts all the iterations of a loop that does not poll.
  void count_work(const Bounds& range);

  bool polls;
  std::string overtaken;  ///< If not empty, a condition on which a poll abandons the iteration.

 private:
  CFile& file_;
  SourceText& out_ = file_.out;
  std::string failed_ = file_.names.fresh("failed");
  std::unordered_map<ir::Symbol, std::size_t> slots_;  ///< Each owner's place in `held`.
};

}  // namespace outboard::emit
