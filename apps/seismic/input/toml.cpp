#include <toml++/toml.h>

#include <algorithm>

#include "common/text.hpp"
#include "seismic/input/setting.hpp"

namespace outboard::seismic {
namespace {

Setting convert(const toml::node& node, const std::string& path, const std::string& file) {
  Setting setting{.path = path, .file = file, .line = node.source().begin.line};
  if (const toml::table* table = node.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> members;
    for (const auto& [key, member] : *table) members.emplace_back(&key, &member);
    std::ranges::sort(members, [](const auto& a, const auto& b) {
      return a.first->source().begin < b.first->source().begin;
    });
    for (const auto& [key, member] : members) {
      const std::string name(key->str());
      setting.entries.push_back(convert(*member, path.empty() ? name : path + "." + name, file));
      setting.entries.back().key = name;
    }
  } else if (const toml::array* array = node.as_array()) {
    setting.value = Setting::List{};
    for (const toml::node& element : *array)
      setting.entries.push_back(convert(element, path, file));
  } else if (const auto* integer = node.as_integer()) {
    setting.value = static_cast<double>(integer->get());
  } else if (const auto* real = node.as_floating_point()) {
    setting.value = real->get();
  } else if (const auto* flag = node.as_boolean()) {
    setting.value = flag->get();
  } else if (const auto* text = node.as_string()) {
    setting.value = text->get();
  } else {
    setting.value = Setting::Date{};
  }
  return setting;
}

std::string_view line_of(std::string_view text, std::size_t line) {
  for (; line > 1 && text.find('\n') != std::string_view::npos; --line) {
    text.remove_prefix(text.find('\n') + 1);
  }
  return app::trim(text.substr(0, text.find('\n')));
}

}  // namespace

Setting parse_toml(std::string_view text, const std::string& file) {
  try {
    return convert(toml::parse(text), "", file);
  } catch (const toml::parse_error& error) {
    const toml::source_position where = error.source().begin;
    const std::string_view line = line_of(text, where.line);
    const bool has_backslash = line.find('\\') != std::string_view::npos;
    app::reject(fmt::format("{}:{}:{}", file, where.line, where.column),
                "{} is not valid TOML. {}.{}", app::quote(line), error.description(),
                has_backslash ? " Write paths with /, since \\ starts an escape." : "");
  }
}

}  // namespace outboard::seismic
