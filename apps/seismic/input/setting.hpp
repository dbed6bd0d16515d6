#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "common/reject.hpp"

namespace outboard::seismic {

/// A value in a TOML file that knows its place. Asking it for what it is not refuses the file.
struct Setting {
  struct List {};
  struct Table {};
  struct Date {};

  std::variant<Table, List, Date, bool, double, std::string> value;
  std::vector<Setting> entries;  ///< Of a list or a table, in the file's order.
  std::string key;               ///< In the table that holds it.
  std::string path;              ///< "model.vp"; empty for the whole file.
  std::string file;
  std::int64_t line = 0;

  [[nodiscard]] bool is_table() const { return std::holds_alternative<Table>(value); }
  [[nodiscard]] bool is_number() const { return std::holds_alternative<double>(value); }
  [[nodiscard]] bool is_text() const { return std::holds_alternative<std::string>(value); }

  [[nodiscard]] bool flag() const;
  /// Always finite.
  [[nodiscard]] double number() const;
  [[nodiscard]] double positive() const;
  [[nodiscard]] double positive(double least, double most) const;
  [[nodiscard]] std::int64_t integer(
      std::int64_t least, std::int64_t most = std::numeric_limits<std::int32_t>::max()) const;
  /// `expected` describes what the user should have written.
  [[nodiscard]] const std::string& text(std::string_view expected) const;
  [[nodiscard]] const std::vector<Setting>& list(std::string_view expected) const;

  /// Refuses anything but a table whose keys are all among `keys`.
  void expect_table(std::string_view expected, const std::vector<std::string_view>& keys) const;
  [[nodiscard]] const Setting* find(std::string_view name) const;
  [[nodiscard]] const Setting& at(std::string_view name) const;

  /// "job.toml:2: model.vp".
  [[nodiscard]] std::string place() const;
  template <class... Arguments>
  [[noreturn]] void reject(fmt::format_string<Arguments...> cause, Arguments&&... arguments) const {
    app::reject(place(), cause, std::forward<Arguments>(arguments)...);
  }
};

Setting parse_toml(std::string_view text, const std::string& file);

struct Section {
  std::string_view name;
  std::vector<std::string_view> keys;
};

/// Refuses the first unknown key of a file, with a guess at what was meant or where it belongs.
void check_sections(const Setting& root, const std::vector<Section>& sections,
                    const std::vector<std::string_view>& keys_at_top);

}  // namespace outboard::seismic
