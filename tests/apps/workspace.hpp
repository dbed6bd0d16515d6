#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "seismic/plan.hpp"
#include "support/files.hpp"

namespace outboard::seismic {

/// Values in TOML by their keys, such as "model.vp". An empty value removes the key.
using Changes = std::map<std::string, std::string>;

/// A temporary folder for a job and its files.
class Workspace {
 public:
  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  std::string write(const std::string& name, const std::string& bytes) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  /// The names in a folder, hidden ones included, in order.
  [[nodiscard]] std::vector<std::string> list(const std::string& name) const;

  /// Writes job.toml: a uniform 2-D model of 400 by 300 m, with these changes.
  std::string write_job(const Changes& changes = {}) const;
  [[nodiscard]] Plan plan(const Changes& changes = {}) const;

  /// The message with which `action` refuses its input, with paths made relative.
  [[nodiscard]] std::string refusal(const std::function<void()>& action) const;
  /// The message with which the changed job is refused.
  [[nodiscard]] std::string refusal(const Changes& changes) const;
  [[nodiscard]] std::string relative(std::string text) const;

 private:
  TemporaryFolder folder_;
};

/// The low `size` bytes of `bits`.
std::string stored(std::uint64_t bits, int size, std::endian order);
std::string float32_bytes(const std::vector<float>& values,
                          std::endian order = std::endian::little);
/// `shape` is a Python tuple.
std::string npy_file(const std::string& type, const std::string& shape, const std::string& data,
                     bool fortran_order = false, int version = 1);

/// A file in ../shared/data, or nothing where that folder is absent.
std::string shared_data(const std::string& name);

}  // namespace outboard::seismic
