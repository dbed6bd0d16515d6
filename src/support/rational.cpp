#include "support/rational.hpp"

#include <gmp.h>

#include <bit>
#include <cmath>
#include <limits>

#include "support/error.hpp"

namespace outboard {

struct Rational::Number {
  Number() { mpq_init(value); }
  Number(const Number&) = delete;
  Number& operator=(const Number&) = delete;
  ~Number() { mpq_clear(value); }

  mpq_t value;
};

template <class Set>
Rational Rational::make(const Set& set) {
  auto number = std::make_shared<Number>();
  set(number->value);
  return Rational(std::move(number));
}

Rational::Rational(std::int64_t integer)
    : Rational(make([&](mpq_ptr out) { mpq_set_si(out, integer, 1); })) {}

Rational Rational::from_double(double value) {
  require(std::isfinite(value), "only a finite number is a fraction");
  return make([&](mpq_ptr out) { mpq_set_d(out, value); });
}

std::optional<Rational> Rational::parse(std::string_view text) {
  bool valid = false;
  Rational result = make([&](mpq_ptr out) {
    valid = mpq_set_str(out, std::string(text).c_str(), 10) == 0 && mpz_sgn(mpq_denref(out)) != 0;
    if (valid) mpq_canonicalize(out);
  });
  return valid ? std::optional(result) : std::nullopt;
}

double Rational::to_double() const {
  // GMP truncates, so the answer is its result or the next double away from zero.
  const double inner = mpq_get_d(number_->value);
  const double outer = std::nextafter(inner, sign() * std::numeric_limits<double>::max());
  if (!std::isfinite(inner) || inner == outer) return inner;
  const int side = (*this * 2 - from_double(inner) - from_double(outer)).sign() * sign();
  if (side == 0) return std::bit_cast<std::uint64_t>(inner) % 2 == 0 ? inner : outer;
  return side < 0 ? inner : outer;
}

std::string Rational::str() const {
  std::string text(mpz_sizeinbase(mpq_numref(number_->value), 10) +
                       mpz_sizeinbase(mpq_denref(number_->value), 10) + 3,
                   '\0');
  mpq_get_str(text.data(), 10, number_->value);
  text.resize(text.find('\0'));
  return text;
}

int Rational::sign() const { return mpq_sgn(number_->value); }

std::int64_t Rational::bits() const {
  return static_cast<std::int64_t>(mpz_sizeinbase(mpq_numref(number_->value), 2) +
                                   mpz_sizeinbase(mpq_denref(number_->value), 2));
}

Rational operator+(const Rational& a, const Rational& b) {
  return Rational::make([&](mpq_ptr out) { mpq_add(out, a.number_->value, b.number_->value); });
}

Rational operator-(const Rational& a, const Rational& b) {
  return Rational::make([&](mpq_ptr out) { mpq_sub(out, a.number_->value, b.number_->value); });
}

Rational operator*(const Rational& a, const Rational& b) {
  return Rational::make([&](mpq_ptr out) { mpq_mul(out, a.number_->value, b.number_->value); });
}

Rational operator/(const Rational& a, const Rational& b) {
  require(b.sign() != 0, "a fraction was divided by zero");
  return Rational::make([&](mpq_ptr out) { mpq_div(out, a.number_->value, b.number_->value); });
}

bool operator==(const Rational& a, const Rational& b) {
  return mpq_equal(a.number_->value, b.number_->value) != 0;
}

}  // namespace outboard
