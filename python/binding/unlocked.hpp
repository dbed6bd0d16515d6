#pragma once

#include <Python.h>
#include <unistd.h>

namespace outboard::python {

/// Lets other Python threads run for as long as it lives.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock(); }

  /// Runs `action` with the interpreter's lock held, on the thread that gave it up.
  template <class Action>
  void locked(const Action& action) {
    lock();
    try {
      action();
    } catch (...) {
      state_ = PyEval_SaveThread();
      throw;
    }
    state_ = PyEval_SaveThread();
  }

 private:
  void lock() noexcept {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // Python is exiting, and ends this daemon thread by unwinding it, which would abort the
      // process. Like Python 3.14, wait for the exit instead.
      for (;;) pause();
    }
  }

  PyThreadState* state_;
};

}  // namespace outboard::python
