#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "seismic/input/job.hpp"

namespace outboard::seismic {

/// The file of a shot, counted from 1: "out/shot_0001.sgy" for the pressure, and
/// "out/shot_0001_vz.sgy" for a velocity.
std::filesystem::path shot_file(const Job& job, std::int64_t shot, Component component,
                                std::string_view extension);

/// Refuses a folder that cannot take the job's files. Changes nothing.
void check_output_folder(const Job& job, double bytes_per_gather);

/// Raises the error for an output that could not be written.
[[noreturn]] void fail_to_write(const std::filesystem::path& file, std::string_view cause);

/// A file that appears whole or not at all: it is written under a hidden name beside its own, and
/// removed unless it is committed.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path destination);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  [[nodiscard]] const std::filesystem::path& destination() const { return destination_; }
  /// Where to write.
  [[nodiscard]] const std::filesystem::path& draft() const { return draft_; }
  void commit() const;

 private:
  std::filesystem::path destination_;
  std::filesystem::path draft_;
};

}  // namespace outboard::seismic
