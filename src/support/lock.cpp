#include "support/lock.hpp"

#include <pthread.h>

#include <memory>

namespace outboard {
namespace {

std::recursive_mutex tables;

// The child's thread has a new id, so it could not unlock the mutex: it gets a new one.
[[maybe_unused]] const int fork_handlers = pthread_atfork(
    [] { tables.lock(); }, [] { tables.unlock(); }, [] { std::construct_at(&tables); });

}  // namespace

std::unique_lock<std::recursive_mutex> lock_tables() { return std::unique_lock(tables); }

}  // namespace outboard
