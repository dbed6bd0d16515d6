#include "array/device_arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "array/deferral.hpp"
#include "array/execute.hpp"
#include "device/cpu/pool.hpp"

namespace outboard::array {
namespace {

/// From its lowest address, where its buffer starts.
runtime::Extent rising_extent(const Argument& argument) {
  std::vector<std::int64_t> strides;
  for (const std::int64_t stride : argument.strides) strides.push_back(std::abs(stride));
  return runtime::extent_of(bytes_of(argument.dtype), argument.shape, strides);
}

}  // namespace

runtime::Extent DeviceArguments::extent(std::size_t argument) const {
  return sharing_[argument].is_flat
             ? runtime::Extent{.end = bytes_of_group(arguments_, sharing_, argument)}
             : rising_extent(arguments_[argument]);
}

void DeviceArguments::add(std::size_t argument, void* origin, bool is_written) {
  const bool is_flat = sharing_[argument].is_flat;
  const runtime::Extent extent = this->extent(argument);
  auto* const first = static_cast<std::byte*>(origin);
  if (Storage* const storage = arguments_[argument].storage) {
    if (const auto whole = residence_of(*storage)) {
      buffers_.push_back(
          whole->part(first - static_cast<std::byte*>(storage->memory.get()), extent));
      return;
    }
  }
  if (is_flat && is_written) {
    origin = staged_.emplace_back(Staged{argument, cpu::take_shared_block(extent.end), first})
                 .copy.get();
    std::copy_n(first, extent.end, static_cast<std::byte*>(origin));
  }
  buffers_.push_back(
      borrowed_.emplace_back(borrow(fmt::format("argument {}", argument + 1), origin, extent)));
}

void DeviceArguments::add(Storage& held) {
  std::shared_ptr<runtime::Residence> residence = residence_of(held);
  if (!residence) {
    residence =
        borrowed_.emplace_back(borrow("an array", held.memory.get(), extent_of(held.buffer)));
  }
  buffers_.push_back(residence);
}

void DeviceArguments::fetch() const {
  for (const auto& residence : borrowed_) residence->on_host();
}

void DeviceArguments::give_back() const {
  fetch();
  for (const auto& [first, copy, original] : staged_) {
    for (std::size_t i = first; i < arguments_.size(); ++i) {
      const Argument& argument = arguments_[i];
      if (sharing_[i].first != first || !argument.writable) continue;
      auto* const to = static_cast<std::byte*>(argument.data);
      copy_elements(to, static_cast<const std::byte*>(copy.get()) + (to - original),
                    runtime::extent_of(bytes_of(argument.dtype), argument.shape, argument.strides));
    }
  }
}

}  // namespace outboard::array
