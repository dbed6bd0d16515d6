#include "seismic/input/setting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/text.hpp"

namespace outboard::seismic {
namespace {

using Keys = std::vector<std::string_view>;

std::string describe(const Setting& setting) {
  const auto& value = setting.value;
  if (const auto* number = std::get_if<double>(&value)) return app::plain(*number, 12);
  if (const auto* text = std::get_if<std::string>(&value)) return "the text " + app::quote(*text);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (std::holds_alternative<Setting::List>(value)) return "a list";
  return setting.is_table() ? "a table" : "a date or a time";
}

[[noreturn]] void reject_value(const Setting& setting, std::string_view expected) {
  setting.reject("expected {}, but found {}.", expected, describe(setting));
}

template <class T>
const T& get(const Setting& setting, std::string_view expected) {
  const T* value = std::get_if<T>(&setting.value);
  if (value == nullptr) reject_value(setting, expected);
  return *value;
}

bool among(std::string_view key, const Keys& keys) {
  return std::ranges::find(keys, key) != keys.end();
}

/// `home` is where the key would be right, if anywhere.
[[noreturn]] void reject_key(const Setting& table, const Setting& entry, const Keys& keys,
                             std::string_view home = {}) {
  std::string advice = fmt::format("The keys here are {}.", fmt::join(keys, ", "));
  if (!home.empty()) {
    advice = fmt::format("It belongs {}.", home);
  } else if (const std::string_view guess = app::closest(entry.key, keys); !guess.empty()) {
    advice = fmt::format("Did you mean \"{}\"?", guess);
  }
  app::reject(fmt::format("{}:{}", entry.file, entry.line), "unknown key {}{}. {}",
              app::quote(entry.key), table.path.empty() ? "" : " in [" + table.path + "]", advice);
}

}  // namespace

bool Setting::flag() const { return get<bool>(*this, "true or false"); }

double Setting::number() const {
  const double result = get<double>(*this, "a number");
  if (!std::isfinite(result)) reject_value(*this, "a finite number");
  return result;
}

double Setting::positive() const {
  const double result = get<double>(*this, "a positive number");
  if (!(result > 0) || std::isinf(result)) reject_value(*this, "a positive number");
  return result;
}

double Setting::positive(double least, double most) const {
  const double result = positive();
  if (result < least || result > most) {
    reject_value(*this, fmt::format("a number from {} to {}", app::plain(least), app::plain(most)));
  }
  return result;
}

std::int64_t Setting::integer(std::int64_t least, std::int64_t most) const {
  const std::string expected = fmt::format("a whole number from {} to {}", least, most);
  const double result = get<double>(*this, expected);
  if (result != std::floor(result) || result < static_cast<double>(least) ||
      result > static_cast<double>(most)) {
    reject_value(*this, expected);
  }
  return static_cast<std::int64_t>(result);
}

const std::string& Setting::text(std::string_view expected) const {
  return get<std::string>(*this, expected);
}

const std::vector<Setting>& Setting::list(std::string_view expected) const {
  get<List>(*this, expected);
  return entries;
}

void Setting::expect_table(std::string_view expected, const Keys& keys) const {
  get<Table>(*this, expected);
  for (const Setting& entry : entries) {
    if (!among(entry.key, keys)) reject_key(*this, entry, keys);
  }
}

const Setting* Setting::find(std::string_view name) const {
  const auto entry = std::ranges::find(entries, name, &Setting::key);
  return entry == entries.end() ? nullptr : &*entry;
}

const Setting& Setting::at(std::string_view name) const {
  if (const Setting* entry = find(name)) return *entry;
  if (path.empty()) reject("the section [{}] is missing.", name);
  reject("the key \"{}\" is missing.", name);
}

std::string Setting::place() const {
  return path.empty() ? file : fmt::format("{}:{}: {}", file, line, path);
}

void check_sections(const Setting& root, const std::vector<Section>& sections,
                    const Keys& keys_at_top) {
  const auto home_of = [&](std::string_view key) -> std::string {
    if (among(key, keys_at_top)) return "at the top, before the first section";
    std::string home;
    for (const Section& section : sections) {
      if (!among(key, section.keys)) continue;
      home += fmt::format("{} [{}]", home.empty() ? "in" : " or", section.name);
    }
    return home;
  };
  Keys names = keys_at_top;
  for (const Section& section : sections) names.push_back(section.name);

  for (const Setting& table : root.entries) {
    if (!among(table.key, names)) reject_key(root, table, names, home_of(table.key));
    const auto section = std::ranges::find(sections, table.key, &Section::name);
    if (section == sections.end()) continue;
    get<Setting::Table>(table, fmt::format("the section [{}]", table.key));
    for (const Setting& entry : table.entries) {
      if (!among(entry.key, section->keys)) {
        reject_key(table, entry, section->keys, home_of(entry.key));
      }
    }
  }
}

}  // namespace outboard::seismic
