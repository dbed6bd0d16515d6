#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "outboard/dtype.hpp"  // IWYU pragma: export

namespace outboard {

template <class T>
concept Element =
    std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int32_t>;

/// A window on elements that something else owns, and keeps alive for as long as the view lives.
/// The last axis is contiguous; rows may be padded. Bad indices and sizes raise `Error`.
template <Element T>
class View {
 public:
  View(std::shared_ptr<T> first, std::vector<std::int64_t> shape, std::vector<std::int64_t> strides)
      : first_(std::move(first)), shape_(std::move(shape)), strides_(std::move(strides)) {}

  [[nodiscard]] T* data() const { return first_.get(); }
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  /// In elements.
  [[nodiscard]] const std::vector<std::int64_t>& strides() const { return strides_; }
  [[nodiscard]] std::int64_t size() const;

  /// One element, given one index for each axis.
  [[nodiscard]] T& at(std::span<const std::int64_t> index) const;
  template <std::integral... Index>
  T& operator()(Index... index) const {
    return at(std::array<std::int64_t, sizeof...(Index)>{static_cast<std::int64_t>(index)...});
  }
  /// The view with its first axis fixed, such as one time level.
  View operator[](std::int64_t index) const;

  void fill(T value) const;
  /// Stores `size()` values, given in C order.
  void assign(std::span<const T> values) const;
  /// A copy of all values, in C order.
  [[nodiscard]] std::vector<T> to_vector() const;

 private:
  std::shared_ptr<T> first_;
  std::vector<std::int64_t> shape_;
  std::vector<std::int64_t> strides_;
};

extern template class View<float>;
extern template class View<double>;
extern template class View<std::int32_t>;

}  // namespace outboard
