#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "array/control.hpp"
#include "array/value.hpp"

namespace outboard::array {

/// What the values of a variable have in common where paths meet. The rest are its holes: numbers
/// that the program has to carry there. It holds no reference to a storage.
class Form {
 public:
  /// Whatever is not visible at that depth of the trace becomes a hole.
  Form(const Variable& first, int depth);
  void make_number_vary();

  /// Whether code for this form, once widened, would treat the value exactly and directly.
  [[nodiscard]] bool suits(const Variable& variable) const;
  /// Makes it cover another value, if need be as a `Conflict`. Returns whether it changed.
  bool widen(const Variable& variable);

  [[nodiscard]] std::vector<ir::Type> hole_types() const;
  /// What a value that it covers puts in each hole, where that matters.
  [[nodiscard]] std::vector<std::optional<ir::Expr>> holes_of(const Variable& variable) const;
  [[nodiscard]] Variable filled(std::span<const ir::Expr> holes) const;

 private:
  struct Part {
    ir::Expr value;
    bool varies;
  };
  struct Lodging {
    Storage* storage;
    Place skeleton;
    std::vector<Part> parts;
  };

  [[nodiscard]] std::vector<Part> parts_from(const std::vector<ir::Expr>& values) const;
  static bool widen_parts(std::vector<Part>& parts, const std::vector<ir::Expr>& values);
  bool widen_number(const Value& value);
  bool widen_homes(const Value& value);
  [[nodiscard]] std::size_t lodging_of(const Storage* storage, const Place& skeleton) const;

  int depth_;
  std::optional<Variable> fixed_;  ///< A token or a conflict; otherwise the rest applies.
  Value kind_{DType::float64};     ///< Its type and flags.
  std::vector<Part> own_;          ///< A number's parts, or an array's shape.
  std::vector<Lodging> lodgings_;
};

/// Copies that do not count as references to their storages, and the way back.
Variables detached(const Variables& variables);
Variables attached(const Variables& variables);

}  // namespace outboard::array
