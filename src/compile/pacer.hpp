#pragma once

#include <chrono>

#include "ir/calls.hpp"
#include "support/machine.hpp"

namespace outboard::compile {

class Pacer {
 public:
  Pacer(const Machine& machine, int threads) : machine_(machine), threads_(threads) {}

  ir::Pace operator()(const ir::TimeLoopState& loop);

 private:
  const Machine& machine_;
  int threads_;
  ir::Pace last_;
};

}  // namespace outboard::compile
