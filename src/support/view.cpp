#include "outboard/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "support/error.hpp"

namespace outboard {
namespace {

using Sizes = std::span<const std::int64_t>;

std::string as_tuple(Sizes sizes) { return fmt::format("({})", fmt::join(sizes, ", ")); }

void check_index(std::int64_t index, std::size_t axis, Sizes shape) {
  if (index >= 0 && index < shape[axis]) return;
  fail(Error::Kind::index, {}, "index {} is out of range on axis {} of a view of shape {}.", index,
       axis, as_tuple(shape));
}

/// Calls `visit` with each contiguous row, in C order.
template <class T, class Visitor>
void for_each_row(T* first, Sizes shape, Sizes strides, const Visitor& visit) {
  if (shape.size() <= 1) return visit(std::span(first, shape.empty() ? 1 : shape.front()));
  for (std::int64_t i = 0; i < shape.front(); ++i) {
    for_each_row(first + i * strides.front(), shape.subspan(1), strides.subspan(1), visit);
  }
}

}  // namespace

template <Element T>
std::int64_t View<T>::size() const {
  return std::accumulate(shape_.begin(), shape_.end(), std::int64_t{1}, std::multiplies());
}

template <Element T>
T& View<T>::at(std::span<const std::int64_t> index) const {
  if (index.size() != shape_.size()) {
    fail(Error::Kind::index, {}, "a view of shape {} takes one index for each axis, but got {}.",
         as_tuple(shape_), as_tuple(index));
  }
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    check_index(index[axis], axis, shape_);
    offset += index[axis] * strides_[axis];
  }
  return data()[offset];
}

template <Element T>
View<T> View<T>::operator[](std::int64_t index) const {
  if (shape_.empty()) fail(Error::Kind::index, {}, "a view of shape () has no axis to index.");
  check_index(index, 0, shape_);
  return {std::shared_ptr<T>(first_, data() + index * strides_.front()),
          {shape_.begin() + 1, shape_.end()},
          {strides_.begin() + 1, strides_.end()}};
}

template <Element T>
void View<T>::fill(T value) const {
  for_each_row(data(), shape_, strides_, [&](std::span<T> row) { std::ranges::fill(row, value); });
}

template <Element T>
void View<T>::assign(std::span<const T> values) const {
  if (std::ssize(values) != size()) {
    fail(Error::Kind::value, {}, "cannot assign {} values to a view of shape {}, which holds {}.",
         values.size(), as_tuple(shape_), size());
  }
  for_each_row(data(), shape_, strides_, [&](std::span<T> row) {
    std::ranges::copy(values.first(row.size()), row.begin());
    values = values.subspan(row.size());
  });
}

template <Element T>
std::vector<T> View<T>::to_vector() const {
  std::vector<T> values;
  values.reserve(size());
  for_each_row(data(), shape_, strides_,
               [&](std::span<T> row) { values.insert(values.end(), row.begin(), row.end()); });
  return values;
}

template class View<float>;
template class View<double>;
template class View<std::int32_t>;

}  // namespace outboard
