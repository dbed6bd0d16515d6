#pragma once

#include <cstdint>
#include <string_view>

// How generated code and the runtime call each other. No exception may cross this boundary.

namespace outboard::emit {

struct RuntimeTable {
  void* context;
  /// Zeroed memory, aligned for any vector and with slack around it; null on failure.
  /// Whatever is not released is freed when the run ends.
  void* (*allocate)(void* context, std::int64_t count, std::int64_t element_bytes);
  void (*release)(void* context, void* memory);
  /// Runs a routine of the call table. Anything but 0 is a failure.
  int (*call)(void* context, int routine, void* const* buffers, const std::int64_t* scalars);
  /// Reports a failed check.
  void (*fail)(void* context, const char* message, int count, const std::int64_t* values);
  /// Called by the thread that began the run, between long tasks. Anything but 0 is a failure.
  int (*poll)(void* context);
  int threads;
};

union Scalar {
  std::int64_t integer;
  double real;
};

/// Returns 0, or 1 at once after any failure in the table.
using EntryPoint = int(const RuntimeTable* runtime, const Scalar* scalars, void* const* buffers);
inline constexpr const char* entry_point_name = "outboard_run";

/// The same declarations in C.
inline constexpr std::string_view abi_in_c = R"(typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef union { int64_t integer; double real; } ob_scalar;
typedef struct {
  void *context;
  void *(*allocate)(void *context, int64_t count, int64_t element_bytes);
  void (*release)(void *context, void *memory);
  int (*call)(void *context, int routine, void *const *buffers, const int64_t *scalars);
  void (*fail)(void *context, const char *message, int count, const int64_t *values);
  int (*poll)(void *context);
  int threads;
} ob_runtime;
)";

}  // namespace outboard::emit
