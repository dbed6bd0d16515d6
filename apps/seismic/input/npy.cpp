#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "common/reject.hpp"
#include "common/text.hpp"
#include "seismic/input/model_formats.hpp"
#include "seismic/input/table.hpp"

namespace outboard::seismic {
namespace {

using app::reject;

/// The number that all of the text spells, or -1.
template <class Integer>
Integer whole_number(std::string_view text) {
  Integer value = -1;
  const char* stop = std::from_chars(text.data(), text.data() + text.size(), value).ptr;
  return stop == text.data() + text.size() ? value : -1;
}

/// The header of a .npy file, which is a Python dictionary.
class NpyHeader {
 public:
  explicit NpyHeader(InputFile& file) : file_(file.name()) {
    if (!std::string_view("\x93NUMPY")
             .starts_with(file.read(0, std::min<std::int64_t>(file.size(), 6)))) {
      reject(file_, "this is not a .npy file: it does not begin as numpy.save would write it.");
    }
    const int version = static_cast<unsigned char>(file.read(6, 1)[0]);
    if (version < 1 || version > 3) {
      reject(file_, "the file is of .npy version {}, and only versions 1 to 3 are read.", version);
    }
    const int width = version == 1 ? 2 : 4;
    const auto length =
        static_cast<std::int64_t>(decode_natural(file.read(8, width), std::endian::little));
    text_ = file.read(8 + width, length);
    size_ = 8 + width + length;
    std::ranges::replace(text_, '"', '\'');
  }

  [[nodiscard]] std::int64_t size() const { return size_; }

  [[nodiscard]] bool fortran_order() const {
    const std::string_view value = from_value("fortran_order");
    if (!value.starts_with("True") && !value.starts_with("False")) damaged("fortran_order");
    return value.starts_with("True");
  }

  [[nodiscard]] std::vector<std::int64_t> shape() const {
    std::vector<std::int64_t> sizes;
    for (std::string& cell : split_cells(enclosed("shape", '(', ')'), ',')) {
      if (cell.ends_with('L')) cell.pop_back();  // as Python 2 wrote it
      const auto size = whole_number<std::int64_t>(cell);
      if (size < 0) damaged("shape");
      sizes.push_back(size);
    }
    return sizes;
  }

  [[nodiscard]] Encoding encoding() const {
    if (from_value("descr").starts_with('[')) {
      reject(file_, "the array holds records, but a model must hold real numbers.");
    }
    const std::string_view type = enclosed("descr", '\'', '\'');
    if (type.size() < 2 || type.find_first_of("<>|=") != 0) damaged("descr");
    Encoding result{.bytes = whole_number<int>(type.substr(2)),
                    .order = type[0] == '>' ? std::endian::big : std::endian::little};
    const bool usual = result.bytes == 2 || result.bytes == 4 || result.bytes == 8;
    if (type[1] == 'f' && (result.bytes == 12 || result.bytes == 16)) {
      result.kind = Encoding::Kind::long_double;
    } else if ((type[1] == 'i' || type[1] == 'u') && (usual || result.bytes == 1)) {
      result.kind = type[1] == 'i' ? Encoding::Kind::integer : Encoding::Kind::natural;
    } else if (type[1] == 'b' && result.bytes == 1) {
      result.kind = Encoding::Kind::natural;  // as a mask may be
    } else if (type[1] != 'f' || !usual) {
      reject(file_, "the array is of type {}, but a model must hold real numbers.",
             app::quote(type));
    }
    return result;
  }

 private:
  [[noreturn]] void damaged(std::string_view key) const {
    reject(file_, "the .npy header is damaged: it gives no valid '{}'.", key);
  }

  /// The rest of the header, from a key's value on.
  [[nodiscard]] std::string_view from_value(std::string_view key) const {
    const std::size_t colon = text_.find(':', text_.find(fmt::format("'{}'", key)));
    if (colon == std::string::npos) damaged(key);
    return app::trim(std::string_view(text_).substr(colon + 1));
  }

  [[nodiscard]] std::string_view enclosed(std::string_view key, char open, char close) const {
    const std::string_view value = from_value(key);
    const std::size_t end = value.find(close, 1);
    if (!value.starts_with(open) || end == std::string_view::npos) damaged(key);
    return value.substr(1, end - 1);
  }

  std::string file_;
  std::string text_;
  std::int64_t size_ = 0;
};

}  // namespace

Model open_npy(const SharedFile& file, int rank) {
  const NpyHeader header(*file);
  Storage storage{.shape = {1, 1, 1}, .encoding = header.encoding(), .offset = header.size()};
  const std::vector<std::int64_t> sizes = header.shape();
  if (std::ssize(sizes) != rank) {
    reject(file->name(), "the array has shape ({}), but model.spacing makes the model {}-D.",
           fmt::join(sizes, ", "), rank);
  }
  for (int i = 0; i < rank; ++i) storage.shape[axes_of(rank)[i]] = sizes[i];

  const double needed =
      static_cast<double>(header.size()) + node_count(storage.shape) * storage.encoding.bytes;
  if (static_cast<double>(file->size()) < needed) {
    reject(file->name(), "the file is truncated: it has {} bytes, and its {} array needs {}.",
           file->size(), shape_text(storage.shape, rank), app::plain(needed));
  }
  if (header.fortran_order()) {
    storage.axis = x_axis;
    storage.first_node = [ny = storage.shape[y_axis]](std::int64_t line) {
      return Index{0, line % ny, line / ny};
    };
  }
  return stored_model(file, storage);
}

}  // namespace outboard::seismic
