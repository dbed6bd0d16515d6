#include "common/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace outboard::app {
namespace {

std::atomic<int> pending = 0;

void remember(int signal) { pending = signal; }

}  // namespace

void defer_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action.sa_handler = remember;
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(signal, &action, nullptr);
  }
}

int pending_interrupt() { return pending; }

void check_interrupt() {
  if (pending != 0) throw Interrupted();
}

}  // namespace outboard::app
