#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/program.hpp"

namespace outboard::test {

/// A value for each of a program's scalars, in order.
using Scalars = std::vector<double>;

/// A program's arguments, with their memory. Reals start between -1 and 1 and integers between 0
/// and 3, so that they can serve as indices. Halos hold zeros; padding and slack hold junk.
class State {
 public:
  State(const ir::Program& program, const Scalars& scalars, std::uint64_t seed = 1);

  [[nodiscard]] ir::Arguments arguments();
  /// All the memory of each buffer, which starts on a cache line.
  [[nodiscard]] std::vector<std::span<std::byte>> memory();

  /// The address of element [0, 0, ...].
  template <class T>
  [[nodiscard]] T* data(std::string_view name) {
    return reinterpret_cast<T*>(arrays_[position(name)].at(0));
  }
  /// The elements in C order.
  [[nodiscard]] std::vector<double> values(std::string_view name) const;
  void assign(std::string_view name, const std::vector<double>& values);

  /// Compares all memory, padding included, bit for bit but for which NaN it holds. With a
  /// tolerance, reals may differ by that much of the largest in their buffer, or of 1.
  [[nodiscard]] testing::AssertionResult matches(const State& expected, double tolerance = 0) const;

 private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  struct Array {
    std::string name;
    ir::Type type;
    std::vector<std::int64_t> elements;  ///< Offsets from element [0, 0, ...], in C order.
    std::int64_t origin = 0;             ///< The elements of `memory` before that one.
    std::vector<Line> memory{};

    [[nodiscard]] std::byte* at(std::int64_t offset);
    [[nodiscard]] const std::byte* at(std::int64_t offset) const;
    [[nodiscard]] double get(std::int64_t offset) const;
    void set(std::int64_t offset, double value);
  };

  [[nodiscard]] std::size_t position(std::string_view name) const;

  std::vector<ir::Value> scalars_;
  std::vector<Array> arrays_;
};

}  // namespace outboard::test
