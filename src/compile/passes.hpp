#pragma once

#include <chrono>
#include <string_view>

#include "ir/program.hpp"

namespace outboard::compile {

/// Carries a program through a pipeline. It verifies the result of each pass and blames that
/// pass for a fault, and logs each pass with its time and its result under `passes`.
class Passes {
 public:
  explicit Passes(ir::Program program);

  template <class Pass, class... Args>
  void run(std::string_view name, const Pass& pass, const Args&... args) {
    accept(name, pass(program_, args...));
  }

  [[nodiscard]] const ir::Program& program() const { return program_; }

 private:
  void accept(std::string_view name, ir::Program result);

  ir::Program program_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace outboard::compile
