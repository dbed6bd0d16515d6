#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "array/control.hpp"
#include "array/value.hpp"

// How values get out of a branch or an iteration, to the place where paths meet.

namespace outboard::array {

/// Storages outside a loop or a branch, for the arrays that are made inside it and outlive it.
class Shelter {
 public:
  /// The variables' own storages are used again once nothing refers to them.
  Shelter(const Variables& entering, bool repeats);

  /// At the end of a path, copies each storage made on it, and points the variables to the copy.
  void take_in(Variables& variables);
  [[nodiscard]] bool was_used() const { return was_used_; }
  /// Emits those that are new, before the loop or the branch.
  void allocate() const;

 private:
  /// One room that is free, or else several of which one is sure to be when the program runs.
  std::vector<Storage*> rooms_for(const Storage& made, const std::string& name,
                                  const Variables& variables);
  void move_out(const Storage& made, const std::string& name, Variables& variables);
  void copy(const Storage& made, Storage& room);

  int depth_;
  bool repeats_;
  bool was_used_ = false;
  std::vector<std::pair<std::string, Storage*>> rooms_;
  std::vector<Storage*> new_rooms_;
};

/// Checks that the values are valid here, and reads the numbers that are still in memory.
Variables prepared(Variables variables);

/// One way into a meeting. It is taken if its condition holds and no earlier one's does.
struct Arrival {
  ir::Expr condition;
  Variables variables;
  ir::Body* body = nullptr;  ///< Null if all its values are visible where the paths meet.
};

/// Adds stores to the bodies, and calls `emit_paths` to put them in the trace.
Variables meet(const std::vector<Arrival>& arrivals, const std::function<void()>& emit_paths);

/// Emits a variable of the program. One that some path may not assign starts at zero.
ir::Symbol new_cell(const std::string& name, ir::Type type, bool is_assigned = true);

}  // namespace outboard::array
