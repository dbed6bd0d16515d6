#include "ir/calls.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "support/error.hpp"

namespace outboard::ir {
namespace {

using Scalars = std::span<const std::int64_t>;
using Buffers = std::span<void* const>;

template <class Record>
constexpr int members = sizeof(Record) / sizeof(std::int64_t);

void sort_into_bins(Buffers buffers, Scalars scalars, const Host& /*host*/) {
  const std::int64_t count = scalars[0];
  const std::int64_t bins = scalars[1];
  if (count < 0 || bins < 0) fail(Error::Kind::value, {}, "sort_into_bins: a size is negative");
  const std::span keys(static_cast<const std::int64_t*>(buffers[0]), count);
  const std::span starts(static_cast<std::int64_t*>(buffers[1]), bins + 1);
  const std::span order(static_cast<std::int64_t*>(buffers[2]), count);
  std::ranges::fill(starts, 0);
  for (const std::int64_t key : keys) {
    if (key < 0 || key >= bins) {
      fail(Error::Kind::index, {}, "sort_into_bins: key {} is not one of {} bins", key, bins);
    }
    ++starts[key];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::int64_t item = count; item-- > 0;) order[--starts[keys[item]]] = item;
}

void ask_for_pace(Buffers buffers, Scalars scalars, const Host& host) {
  TimeLoopState state;
  std::memcpy(static_cast<void*>(&state), scalars.data(), sizeof state);
  const Pace pace = host.pace(state);
  require(std::min({pace.steps, pace.depth, pace.front, pace.strip, pace.block}) > 0,
          "a pace must be positive");
  std::memcpy(buffers[0], &pace, sizeof pace);
}

constexpr RoutineParameter operand_in{.written = false};
constexpr RoutineParameter operand_out{.written = true};

RoutineInfo library_row(Routine routine, std::string_view name,
                        const std::vector<RoutineParameter>& buffers, int own_scalars = 0) {
  return {routine, name, buffers, static_cast<int>(buffers.size()) * stack_scalars + own_scalars};
}

}  // namespace

std::span<const RoutineInfo> routine_table() {
  static const std::vector<RoutineInfo> table{
      {.routine = Routine::sort_into_bins,
       .name = "sort_into_bins",
       .buffers = {{false, Type::i64, [](Scalars n) { return n[0]; }},
                   {true, Type::i64, [](Scalars n) { return n[1] + 1; }},
                   {true, Type::i64, [](Scalars n) { return n[0]; }}},
       .scalars = 2,
       .uses_host = false,
       .run = sort_into_bins},
      {.routine = Routine::pace,
       .name = "pace",
       .buffers = {{true, Type::i64, [](Scalars) { return std::int64_t{members<Pace>}; }}},
       .scalars = members<TimeLoopState>,
       .uses_host = true,
       .run = ask_for_pace},
      library_row(Routine::gemm, "gemm", {operand_in, operand_in, operand_out}),
      library_row(Routine::solve, "solve", {operand_in, operand_in, operand_out, operand_out}),
      library_row(Routine::cholesky, "cholesky", {operand_in, operand_out, operand_out}),
      library_row(Routine::determinant, "determinant", {operand_in, operand_out}),
      library_row(Routine::singular_values, "singular_values",
                  {operand_in, operand_out, operand_out}),
      library_row(Routine::fft, "fft", {operand_in, operand_out}, 3),
      library_row(Routine::sort, "sort", {operand_in, operand_out}),
      library_row(Routine::argsort, "argsort", {operand_in, operand_out}),
  };
  return table;
}

const RoutineInfo& info(Routine routine) {
  return routine_table()[static_cast<std::size_t>(routine)];
}

}  // namespace outboard::ir
