#include "placement/profile_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/error.hpp"

namespace outboard::placement {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_name = "outboard profile";

/// No quantity is near these, and none that is computed from them can overflow.
struct Range {
  double least;
  double most;
};
constexpr Range positive{1e-15, 1e20};
constexpr Range any_time{0, 1e6};
constexpr Range any_count{1, 1e6};
constexpr Range byte_count{1, 1e15};

// One description of the format serves for reading and for writing.

template <class Archive, class Self>
void rates_fields(Archive& at, Self& rates) {
  at.number("launch_seconds", rates.launch_seconds, any_time);
  at.number("wait_seconds", rates.wait_seconds, any_time);
  at.number("float32_operations_per_second", rates.narrow_operations, positive);
  at.number("float64_operations_per_second", rates.wide_operations, positive);
  at.number("serial_operations_per_second", rates.serial_operations, positive);
  at.curve("memory", rates.memory);
  at.object("routines", [&](Archive& routines) {
    for (const Table& table : all_tables()) {
      auto& curve = rates.routines.at(table.index());
      if (routines.has(table.name(), curve)) routines.curve(table.name(), curve);
    }
  });
}

template <class Archive, class Self>
void device_fields(Archive& at, Self& device) {
  at.text("name", device.name);
  at.text("model", device.model);
  at.number("units", device.units, any_count);
  at.number("memory_bytes", device.memory_bytes, byte_count);
  at.number("largest_allocation", device.largest_allocation, byte_count);
  at.flag("has_float64", device.has_float64);
  at.number("start_seconds", device.start_seconds, any_time);
  at.number("compile_seconds", device.compile_seconds, any_time);
  at.object("library_seconds", [&](Archive& library) {
    library.number("product", device.library_seconds[0], any_time);
    library.number("factor", device.library_seconds[1], any_time);
    library.number("fourier", device.library_seconds[2], any_time);
  });
  at.curve("upload", device.upload);
  at.curve("download", device.download);
  at.number("duplex", device.duplex, {0, 1});
  rates_fields(at, device.rates);
}

template <class Archive, class Self>
void profile_fields(Archive& at, Self& profile) {
  at.text("hardware", profile.hardware);
  at.object("cpu", [&](Archive& cpu) {
    cpu.number("threads", profile.cpu.threads, any_count);
    cpu.number("compile_seconds", profile.cpu.compile_seconds, any_time);
    cpu.object("one_thread", [&](Archive& one) { rates_fields(one, profile.cpu.one_thread); });
    cpu.object("all_threads", [&](Archive& all) { rates_fields(all, profile.cpu.all_threads); });
  });
  at.list("devices", profile.devices,
          [](Archive& each, auto& device) { device_fields(each, device); });
}

template <class... Args>
[[noreturn]] void damaged(fmt::format_string<Args...> format, Args&&... args) {
  fail(Error::Kind::value, {}, "is damaged: {}", fmt::format(format, std::forward<Args>(args)...));
}

class Reader {
 public:
  Reader(const Json& json, std::string path) : json_(json), path_(std::move(path)) {}

  [[nodiscard]] bool has(const std::string& key, const Curve& /*curve*/) const {
    return json_.contains(key);
  }
  void text(const std::string& key, std::string& value) const {
    value = member(key, &Json::is_string, "a text").get<std::string>();
    if (value.empty()) damaged("{}/{} is empty", path_, key);
  }
  void flag(const std::string& key, bool& value) const {
    value = member(key, &Json::is_boolean, "true or false").get<bool>();
  }
  template <class T>
  void number(const std::string& key, T& value, Range range) const {
    value = static_cast<T>(within(member(key, &Json::is_number, "a number"), key, range));
  }
  void curve(const std::string& key, Curve& curve) const {
    for (const Json& point : member(key, &Json::is_array, "a list")) {
      if (!point.is_array() || point.size() != 2 || !point[0].is_number() ||
          !point[1].is_number()) {
        damaged("{}/{} must hold pairs of a size and a time", path_, key);
      }
      const Point next{within(point[0], key, positive), within(point[1], key, positive)};
      if (!curve.empty() && next.size <= curve.back().size) {
        damaged("the sizes in {}/{} do not ascend", path_, key);
      }
      curve.push_back(next);
    }
    if (curve.empty()) damaged("{}/{} is empty", path_, key);
  }
  template <class Fields>
  void object(const std::string& key, const Fields& fields) const {
    Reader inner(member(key, &Json::is_object, "an object"), path_ + '/' + key);
    fields(inner);
  }
  template <class Item, class Fields>
  void list(const std::string& key, std::vector<Item>& items, const Fields& fields) const {
    for (const Json& item : member(key, &Json::is_array, "a list")) {
      Reader inner(item, fmt::format("{}/{}/{}", path_, key, items.size()));
      fields(inner, items.emplace_back());
    }
  }

 private:
  const Json& member(const std::string& key, bool (Json::*is_right)() const noexcept,
                     std::string_view wanted) const {
    if (!json_.contains(key)) damaged("{}/{} is missing", path_, key);
    if (!(json_[key].*is_right)()) damaged("{}/{} must be {}", path_, key, wanted);
    return json_[key];
  }

  [[nodiscard]] double within(const Json& number, const std::string& key, Range range) const {
    const auto value = number.get<double>();
    if (value < range.least || value > range.most) {
      damaged("{}/{} has {}, which is too {}", path_, key, value,
              value < range.least ? "small" : "large");
    }
    return value;
  }

  const Json& json_;
  std::string path_;
};

struct Writer {
  Json json = Json::object();

  static bool has(const std::string& /*key*/, const Curve& curve) { return !curve.empty(); }
  void text(const std::string& key, const std::string& value) { json[key] = value; }
  void flag(const std::string& key, bool value) { json[key] = value; }
  template <class T>
  void number(const std::string& key, T value, Range /*range*/) {
    json[key] = value;
  }
  void curve(const std::string& key, const Curve& curve) {
    Json& points = json[key] = Json::array();
    for (const Point& point : curve) points.push_back(Json::array({point.size, point.seconds}));
  }
  template <class Fields>
  void object(const std::string& key, const Fields& fields) {
    Writer inner;
    fields(inner);
    json[key] = std::move(inner.json);
  }
  template <class Item, class Fields>
  void list(const std::string& key, const std::vector<Item>& items, const Fields& fields) {
    json[key] = Json::array();
    for (const Item& item : items) {
      Writer inner;
      fields(inner, item);
      json[key].push_back(std::move(inner.json));
    }
  }
};

/// With a curve on one line, and its numbers to six digits.
std::string layout(const Json& json, const std::string& indent = "\n") {
  if (json.is_number_float()) return fmt::format("{:.6g}", json.get<double>());
  if (!json.is_structured() || json.empty()) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  const bool is_tall = json.is_object() || json.front().is_object();
  const std::string inner = is_tall ? indent + "  " : "";
  std::string text;
  for (const auto& item : json.items()) {
    text += text.empty() ? inner : is_tall ? ',' + inner : ", ";
    if (json.is_object()) text += layout(item.key()) + ": ";
    text += layout(item.value(), inner);
  }
  return json.is_object() ? '{' + text + indent + '}' : '[' + text + (is_tall ? indent : "") + ']';
}

Json parse_file(std::string_view text) {
  const auto refuse_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > 32) damaged("it is nested too deeply");
    return true;
  };
  Json file;
  try {
    file = Json::parse(text, refuse_depth);
  } catch (const Json::parse_error& error) {
    const auto line = std::ranges::count(text.substr(0, error.byte - 1), '\n') + 1;
    damaged("it stops being JSON in line {}", line);
  } catch (const Json::out_of_range&) {
    damaged("it has a number that is too large");
  }
  const auto member = [&](const char* key) { return file.contains(key) ? &file[key] : nullptr; };
  const Json* version = member("version");
  const Json* format = member("format");
  if (format == nullptr || *format != format_name) {
    fail(Error::Kind::value, {}, "was not written by Outboard");
  }
  if (version != nullptr && version->is_number() && *version > profile_version) {
    fail(Error::Kind::value, {}, "is of version {}, from a newer Outboard; this one reads {}",
         version->dump(), profile_version);
  }
  if (version == nullptr || *version != profile_version) damaged("it has no valid version");
  if (member("machines") == nullptr || !file["machines"].is_array()) {
    damaged("it has no list of machines");
  }
  return file;
}

/// The number of machines, if it is none of them.
std::size_t position_of(const Json& machines, std::string_view hardware) {
  const Json wanted = Json::parse(layout(std::string(hardware)));
  const auto found = std::find_if(machines.begin(), machines.end(), [&](const Json& machine) {
    return machine.contains("hardware") && machine["hardware"] == wanted;
  });
  return found - machines.begin();
}

}  // namespace

std::optional<Profile> parse_profile(std::string_view text, std::string_view hardware) {
  const Json file = parse_file(text);
  const Json& machines = file["machines"];
  const std::size_t position = position_of(machines, hardware);
  if (position == machines.size()) return std::nullopt;
  Profile profile;
  Reader reader(machines[position], fmt::format("machines/{}", position));
  profile_fields(reader, profile);
  return profile;
}

std::string with_profile(std::string_view text, const Profile& profile) {
  Json file;
  try {
    file = parse_file(text);
  } catch (const Error&) {
    file = {{"format", format_name}, {"version", profile_version}, {"machines", Json::array()}};
  }
  Writer writer;
  profile_fields(writer, profile);
  Json& machines = file["machines"];
  machines[position_of(machines, profile.hardware)] = std::move(writer.json);
  return layout(file) + '\n';
}

}  // namespace outboard::placement
