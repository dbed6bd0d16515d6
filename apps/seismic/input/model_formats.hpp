#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "seismic/input/encoding.hpp"
#include "seismic/input/input_file.hpp"
#include "seismic/input/model.hpp"

namespace outboard::seismic {

using SharedFile = std::shared_ptr<InputFile>;

/// How a file holds a model: as lines along one axis, one after another.
struct Storage {
  Index shape{};
  Encoding encoding;
  int axis = z_axis;
  std::int64_t offset = 0;       ///< Of the first line's header.
  std::int64_t line_header = 0;  ///< Bytes before the values of each line.
  /// The first node of the nth line. By default the lines run along z, with y changing fastest.
  std::function<Index(std::int64_t)> first_node;
};

Model stored_model(const SharedFile& file, const Storage& storage);

Model open_npy(const SharedFile& file, int rank);

bool looks_like_segy(InputFile& file);
/// `shape` serves a 3-D file whose headers do not give one.
Model open_segy(const SharedFile& file, int rank, const std::optional<Index>& shape);

}  // namespace outboard::seismic
