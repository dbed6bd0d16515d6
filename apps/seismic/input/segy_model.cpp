#include <segyio/segy.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "common/interrupt.hpp"
#include "common/reject.hpp"
#include "seismic/input/model_formats.hpp"

// segyio's own reader knows neither the sample formats of revision 2 nor how to find the byte
// order, so only its names for the header fields are used here.

namespace outboard::seismic {
namespace {

using app::reject;

constexpr int file_header_size = SEGY_TEXT_HEADER_SIZE + SEGY_BINARY_HEADER_SIZE;
constexpr int long_sample_count_field = 3269;
constexpr int extra_trace_headers_field = 3507;
constexpr int total_traces_field = 3513;

/// A header whose fields are named by their first byte, counted from 1 as in the standard.
struct Fields {
  std::string bytes;
  std::endian order;

  [[nodiscard]] std::int64_t integer(int first, int size) const {
    return decode_integer(std::string_view(bytes).substr(first - 1, size), order);
  }
  [[nodiscard]] std::int64_t count(int first) const { return integer(first, 2) & 0xffff; }
};

/// Every format code is below 256, so it is valid in only one byte order.
std::optional<Encoding> find_encoding(const std::string& file_header) {
  using Kind = Encoding::Kind;
  static const std::map<std::int64_t, std::pair<Kind, int>> formats{
      {1, {Kind::ibm, 4}},      {2, {Kind::integer, 4}},  {3, {Kind::integer, 2}},
      {5, {Kind::ieee, 4}},     {6, {Kind::ieee, 8}},     {7, {Kind::integer, 3}},
      {8, {Kind::integer, 1}},  {9, {Kind::integer, 8}},  {10, {Kind::natural, 4}},
      {11, {Kind::natural, 2}}, {12, {Kind::natural, 8}}, {15, {Kind::natural, 3}},
      {16, {Kind::natural, 1}}};
  for (const std::endian order : {std::endian::big, std::endian::little}) {
    const auto format = formats.find(Fields{file_header, order}.count(SEGY_BIN_FORMAT));
    if (format == formats.end()) continue;
    return Encoding{.kind = format->second.first, .bytes = format->second.second, .order = order};
  }
  return {};
}

/// The traces of a file, as a 2-D model.
Storage find_traces(InputFile& file) {
  const std::string bytes = file.read(0, file_header_size);
  const std::optional<Encoding> encoding = find_encoding(bytes);
  if (!encoding) {
    reject(file.name(),
           "bytes 3225-3226 give the sample format {}, which is not a SEG-Y format that "
           "Outboard reads: 1 to 3, 5 to 12, 15 or 16.",
           Fields{bytes, std::endian::big}.count(SEGY_BIN_FORMAT));
  }
  const Fields header{bytes, encoding->order};
  // Before the revision that added a field, its bytes could hold anything.
  const std::int64_t revision = header.integer(SEGY_BIN_SEGY_REVISION, 1);
  const std::int64_t text_headers = header.integer(SEGY_BIN_EXT_HEADERS, 2);
  if (text_headers < 0 && revision >= 1) {
    reject(file.name(),
           "bytes 3505-3506 leave the number of extended text headers open, which is "
           "not supported. Save the file without them.");
  }
  // segyio writes extended text headers without setting the revision.
  const bool has_text_headers =
      text_headers > 0 && (revision >= 1 || text_headers * SEGY_TEXT_HEADER_SIZE < file.size());
  Storage storage{
      .encoding = *encoding,
      .offset = file_header_size + (has_text_headers ? text_headers : 0) * SEGY_TEXT_HEADER_SIZE,
      .line_header = SEGY_TRACE_HEADER_SIZE};
  std::int64_t samples = header.count(SEGY_BIN_SAMPLES);
  if (revision == 2) {
    storage.line_header *=
        1 + std::max<std::int64_t>(header.integer(extra_trace_headers_field, 4), 0);
    const std::int64_t long_count = header.integer(long_sample_count_field, 4);
    if (long_count > 0) samples = long_count;
  }
  // Trace headers are the last resort: cropping a file often leaves them stale.
  const Fields first_trace{file.read(storage.offset, SEGY_TRACE_HEADER_SIZE), encoding->order};
  if (samples == 0) samples = first_trace.count(SEGY_TR_SAMPLE_COUNT);
  if (samples == 0) {
    reject(file.name(), "neither bytes 3221-3222 nor the first trace give the number of samples.");
  }

  const std::int64_t trace_size = storage.line_header + samples * encoding->bytes;
  const auto [traces, rest] = std::div(file.size() - storage.offset, trace_size);
  if (rest != 0) {
    reject(file.name(),
           "the file is truncated: trace {} has only {} of the {} bytes that {} samples need.",
           traces + 1, rest, trace_size, samples);
  }
  storage.shape = {traces, 1, samples};
  return storage;
}

/// The traces that the binary header counts, if the file holds fewer. Revision 2 can give the
/// total. Before it there are only the traces of an ensemble, which for a model is one line or all
/// of it.
std::optional<std::int64_t> traces_promised(InputFile& file, const Storage& storage) {
  const Fields header{file.read(0, file_header_size), storage.encoding.order};
  std::int64_t promised = header.count(SEGY_BIN_TRACES);
  if (header.integer(SEGY_BIN_SEGY_REVISION, 1) == 2)
    promised = std::max(promised, header.integer(total_traces_field, 8));
  if (promised <= storage.shape[x_axis]) return {};
  return promised;
}

/// Replaces line numbers by indices from 0, and returns how many lines there are; or 0 if the
/// numbers are not evenly spaced.
std::int64_t to_indices(std::vector<std::int64_t>& numbers) {
  std::vector<std::int64_t> lines = numbers;
  std::ranges::sort(lines);
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  const std::int64_t step = lines.size() > 1 ? lines[1] - lines[0] : 1;
  const auto uneven = [&](std::int64_t a, std::int64_t b) { return b - a != step; };
  if (std::ranges::adjacent_find(lines, uneven) != lines.end()) return 0;
  for (std::int64_t& number : numbers) number = (number - lines[0]) / step;
  return std::ssize(lines);
}

/// Spreads the traces of a 2-D model over x and y.
Storage as_volume(InputFile& file, Storage storage, const std::optional<Index>& shape) {
  const auto [traces, ignored, samples] = storage.shape;
  const std::int64_t trace_size = storage.line_header + samples * storage.encoding.bytes;
  std::vector<std::int64_t> xs, ys;
  for (std::int64_t trace = 0; trace < traces; ++trace) {
    app::check_interrupt();
    const Fields header{file.read(storage.offset + trace * trace_size, SEGY_TRACE_HEADER_SIZE),
                        storage.encoding.order};
    xs.push_back(header.integer(SEGY_TR_INLINE, 4));
    ys.push_back(header.integer(SEGY_TR_CROSSLINE, 4));
  }
  std::int64_t nx = to_indices(xs), ny = to_indices(ys);
  bool is_grid = nx > 1 && ny > 1 && nx * ny == traces;
  std::vector<bool> seen(traces);
  for (std::int64_t trace = 0; is_grid && trace < traces; ++trace) {
    is_grid = !seen[xs[trace] * ny + ys[trace]];
    seen[xs[trace] * ny + ys[trace]] = true;
  }

  if (is_grid) {
    if (shape && (*shape)[x_axis] != nx && (*shape)[x_axis] == ny) {
      std::swap(xs, ys);
      std::swap(nx, ny);
    }
    storage.shape = {nx, ny, samples};
    storage.first_node = [xs, ys](std::int64_t trace) { return Index{xs[trace], ys[trace], 0}; };
  } else if (!shape) {
    reject(file.name(),
           "the inline and crossline numbers (bytes 189 and 193) of its {} traces do "
           "not fill a regular grid. If the traces are in order, with y changing fastest, add "
           "shape = [nx, ny, {}] to [model].",
           traces, samples);
  } else if ((*shape)[x_axis] * (*shape)[y_axis] != traces) {
    reject(file.name(), "the file has {} traces, but the shape {} needs {}.", traces,
           shape_text(*shape, 3), (*shape)[x_axis] * (*shape)[y_axis]);
  } else {
    storage.shape = {(*shape)[x_axis], (*shape)[y_axis], samples};
  }
  return storage;
}

}  // namespace

bool looks_like_segy(InputFile& file) {
  if (file.size() <= file_header_size) return false;
  const std::string header = file.read(0, file_header_size);
  const std::optional<Encoding> encoding = find_encoding(header);
  if (!encoding) return false;
  const std::int64_t samples = Fields{header, encoding->order}.count(SEGY_BIN_SAMPLES);
  return (file.size() - file_header_size) % (SEGY_TRACE_HEADER_SIZE + samples * encoding->bytes) ==
         0;
}

Model open_segy(const SharedFile& file, int rank, const std::optional<Index>& shape) {
  const Storage traces = find_traces(*file);
  Model model = stored_model(file, rank == 2 ? traces : as_volume(*file, traces, shape));
  if (const std::optional<std::int64_t> promised = traces_promised(*file, traces)) {
    model.warnings.push_back(
        fmt::format("{}: the header counts {} traces, but the file holds {}. It may be truncated.",
                    file->name(), *promised, traces.shape[x_axis]));
  }
  return model;
}

}  // namespace outboard::seismic
