#pragma once

#include <memory>

#include "device/cpu/module.hpp"
#include "ir/program.hpp"

namespace outboard::runtime {

/// A compiled program, ready to run on the CPU from any thread.
class Kernel {
 public:
  explicit Kernel(std::shared_ptr<const cpu::Module> module);

  /// A failed check or allocation, or an exception from the host, ends the run and is raised here.
  void run(const ir::Arguments& arguments, const ir::Host& host, int threads) const;

 private:
  std::shared_ptr<const cpu::Module> module_;
  void* entry_;
};

}  // namespace outboard::runtime
