#include "pde/npz.hpp"

#include <zlib.h>

#include <cstdint>
#include <cstring>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string_view>

namespace outboard::test {
namespace {

template <class T>
T number_at(std::string_view bytes, std::size_t offset) {
  T value{};
  const std::string_view part = bytes.substr(offset, sizeof value);
  std::memcpy(&value, part.data(), part.size());
  return value;
}

/// Inflates the stream that starts at `offset`, and moves `offset` past it.
std::string inflate_at(std::string& archive, std::size_t& offset) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(&archive.at(offset));
  stream.avail_in = static_cast<uInt>(archive.size() - offset);
  std::string bytes;
  int status = inflateInit2(&stream, -MAX_WBITS);
  while (status == Z_OK) {
    stream.avail_out = 1 << 16;
    bytes.resize(stream.total_out + stream.avail_out);
    stream.next_out = reinterpret_cast<Bytef*>(&bytes[stream.total_out]);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  bytes.resize(stream.total_out);
  offset += stream.total_in;
  inflateEnd(&stream);
  if (status != Z_STREAM_END) throw std::runtime_error("a member of the archive is damaged");
  return bytes;
}

std::vector<double> values_of(std::string_view npy) {
  const std::string_view header = npy.substr(0, 10 + number_at<std::uint16_t>(npy, 8));
  const auto says = [&](std::string_view text) { return header.find(text) != std::string::npos; };
  const bool integers = says("'<i8'");
  if (!(integers || says("'<f8'")) || !says("'fortran_order': False")) {
    throw std::runtime_error("unsupported array: " + std::string(header));
  }
  std::vector<double> values;
  for (std::size_t at = header.size(); at < npy.size(); at += 8) {
    values.push_back(integers ? static_cast<double>(number_at<std::int64_t>(npy, at))
                              : number_at<double>(npy, at));
  }
  return values;
}

}  // namespace

Arrays read_npz(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string archive(std::istreambuf_iterator<char>(file), {});
  Arrays arrays;
  for (std::size_t at = 0; archive.compare(at, 4, "PK\3\4") == 0;) {
    const std::string name = archive.substr(at + 30, number_at<std::uint16_t>(archive, at + 26));
    at += 30 + name.size() + number_at<std::uint16_t>(archive, at + 28);
    arrays[name.substr(0, name.rfind(".npy"))] = values_of(inflate_at(archive, at));
  }
  if (arrays.empty()) throw std::runtime_error("cannot read arrays from " + path);
  return arrays;
}

}  // namespace outboard::test
