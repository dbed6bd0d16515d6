#include "seismic/input/input_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "common/reject.hpp"
#include "common/text.hpp"

namespace outboard::seismic {
namespace {

using app::reject;

void append_utf8(std::string& text, unsigned code) {
  constexpr unsigned leads[] = {0x00, 0xc0, 0xe0, 0xf0};
  const int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>(leads[trailing] | code >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i)
    text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> unsigned {
    return static_cast<unsigned char>(bytes[at + (big_endian ? 0 : 1)]) << 8 |
           static_cast<unsigned char>(bytes[at + (big_endian ? 1 : 0)]);
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    unsigned code = unit(at);
    if ((code & 0xfc00) == 0xd800 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, code);
  }
  return text;
}

std::string without_byte_order_mark(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return from_utf16(bytes.substr(2), false);
  if (bytes.starts_with("\xfe\xff")) return from_utf16(bytes.substr(2), true);
  while (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  return std::string(bytes);
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path, std::string_view named_at)
    : name_(path.string()) {
  const auto refuse = [&](std::string_view cause) {
    if (named_at.empty()) reject(name_, "cannot read the file: {}.", cause);
    reject(named_at, "cannot read {}: {}.", name_, cause);
  };
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) refuse(error.message());
  if (is_directory(status)) refuse("it is a folder");
  if (!is_regular_file(status)) refuse("it is not a regular file");
  file_.reset(std::fopen(path.c_str(), "rbe"));
  if (!file_) refuse(std::strerror(errno));
  size_ = static_cast<std::int64_t>(file_size(path, error));
  if (error) refuse(error.message());
  if (size_ == 0) refuse("it is empty");
}

std::string InputFile::read(std::int64_t offset, std::int64_t count) {
  if (count > size_ - offset) {
    reject(name_, "the file is truncated: it has {} bytes, and needs at least {}.", size_,
           offset + count);
  }
  std::string bytes(count, '\0');
  if ((offset != position_ && fseeko(file_.get(), offset, SEEK_SET) != 0) ||
      std::fread(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) {
    reject(name_, "cannot read at byte {}: {}.", offset,
           std::feof(file_.get()) != 0 ? "the file has shrunk" : std::strerror(errno));
  }
  position_ = offset + count;
  return bytes;
}

std::string read_text(InputFile& file) {
  const auto decode = [&](std::int64_t count) {
    std::string text = without_byte_order_mark(file.read(0, count));
    if (text.find('\0') != std::string::npos) {
      reject(file.name(), "this is not a text file. Save it as plain text, in UTF-8.");
    }
    return text;
  };
  // A model named by mistake can be larger than memory.
  decode(std::min<std::int64_t>(file.size(), 4096));
  const std::string text = decode(file.size());

  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\r') {
      result += text[at];
    } else if (at + 1 == text.size() || text[at + 1] != '\n') {
      result += '\n';
    }
  }
  if (result.ends_with('\x1a')) result.pop_back();  // the end-of-file mark of DOS
  return result;
}

}  // namespace outboard::seismic
