#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace outboard {

/// An exact fraction of any size. Immutable and cheap to copy.
class Rational {
 public:
  Rational(std::int64_t integer = 0);

  /// The exact value of a finite double.
  static Rational from_double(double value);
  /// Reads "-8/315" or "3".
  static std::optional<Rational> parse(std::string_view text);

  /// The nearest double.
  [[nodiscard]] double to_double() const;
  [[nodiscard]] std::string str() const;
  [[nodiscard]] int sign() const;
  /// Of the numerator and the denominator together.
  [[nodiscard]] std::int64_t bits() const;

  friend Rational operator+(const Rational& a, const Rational& b);
  friend Rational operator-(const Rational& a, const Rational& b);
  friend Rational operator*(const Rational& a, const Rational& b);
  /// The divisor must not be zero.
  friend Rational operator/(const Rational& a, const Rational& b);
  friend Rational operator-(const Rational& a) { return Rational() - a; }
  friend bool operator==(const Rational& a, const Rational& b);

 private:
  struct Number;
  template <class Set>
  static Rational make(const Set& set);
  explicit Rational(std::shared_ptr<const Number> number) : number_(std::move(number)) {}

  std::shared_ptr<const Number> number_;
};

inline Rational abs(const Rational& a) { return a.sign() < 0 ? -a : a; }

}  // namespace outboard
