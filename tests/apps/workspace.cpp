#include "workspace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "helpers/surroundings.hpp"

namespace outboard::seismic {

std::string Workspace::write(const std::string& name, const std::string& bytes) const {
  write_atomically(path(name), bytes);
  return path(name);
}

std::string Workspace::read(const std::string& name) const { return read_file(path(name)).value(); }

std::vector<std::string> Workspace::list(const std::string& name) const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path(name))) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::string Workspace::write_job(const Changes& changes) const {
  Changes settings = changes;
  settings.insert({{"model.vp", "1500"},
                   {"model.shape", "[41, 31]"},
                   {"model.spacing", "[10, 10]"},
                   {"source.frequency", "10"},
                   {"source.positions", "[[200, 100]]"},
                   {"receivers.positions", "[[100, 50], [300, 250]]"},
                   {"time.duration", "0.4"},
                   {"time.sample", "0.004"},
                   {"output.folder", "'out'"}});
  std::string text, section;
  for (const auto& [key, value] : settings) {
    if (value.empty()) continue;
    const std::size_t dot = key.find('.');
    if (key.substr(0, dot) != section) text += "[" + (section = key.substr(0, dot)) + "]\n";
    text += key.substr(dot + 1) + " = " + value + "\n";
  }
  return write("job.toml", text);
}

Plan Workspace::plan(const Changes& changes) const {
  return make_plan(read_job(write_job(changes)), 8'000'000'000);
}

std::string Workspace::refusal(const std::function<void()>& action) const {
  return relative(test::message_of(Error::Kind::value, action));
}

std::string Workspace::refusal(const Changes& changes) const {
  return refusal([&] { static_cast<void>(plan(changes)); });
}

std::string Workspace::relative(std::string text) const {
  const std::string prefix = path("");
  for (std::size_t at = 0; (at = text.find(prefix)) != std::string::npos;)
    text.erase(at, prefix.size());
  return text;
}

std::string stored(std::uint64_t bits, int size, std::endian order) {
  std::string bytes;
  for (int i = 0; i < size; ++i) bytes += static_cast<char>(bits >> (8 * i));
  if (order == std::endian::big) std::ranges::reverse(bytes);
  return bytes;
}

std::string float32_bytes(const std::vector<float>& values, std::endian order) {
  std::string bytes;
  for (const float value : values) bytes += stored(std::bit_cast<std::uint32_t>(value), 4, order);
  return bytes;
}

std::string npy_file(const std::string& type, const std::string& shape, const std::string& data,
                     bool fortran_order, int version) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}   \n", type,
                  fortran_order ? "True" : "False", shape);
  return "\x93NUMPY" + stored(version, 2, std::endian::little) +
         stored(header.size(), version == 1 ? 2 : 4, std::endian::little) + header + data;
}

std::string shared_data(const std::string& name) {
  const std::string path = OUTBOARD_SOURCE_DIR "/../shared/data/" + name;
  return std::filesystem::exists(path) ? path : "";
}

}  // namespace outboard::seismic
