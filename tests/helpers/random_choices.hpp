#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <vector>

namespace outboard::test {

/// Random choices that are the same for a seed on every system, by SplitMix64.
class Choices {
 public:
  explicit Choices(std::uint64_t seed) : state_(seed) {}

  /// Both ends included.
  int between(int low, int high) {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return low + static_cast<int>((bits ^ (bits >> 31U)) % (high - low + 1));
  }

  bool percent(int chance) { return between(0, 99) < chance; }

  template <class T>
  T among(const std::vector<T>& items) {
    return items[between(0, static_cast<int>(items.size()) - 1)];
  }

  template <class T>
  T among(std::initializer_list<T> items) {
    return among(std::vector<T>(items));
  }

 private:
  std::uint64_t state_;
};

}  // namespace outboard::test
