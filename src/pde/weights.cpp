#include "pde/weights.hpp"

namespace outboard::pde::detail {

std::vector<Rational> difference_weights(int derivative, std::span<const Rational> nodes) {
  std::vector<Rational> weights;
  for (const Rational& node : nodes) {
    // The derivatives at 0 of the Lagrange polynomial that is 1 here and 0 at the other nodes,
    // built up one linear factor at a time by Leibniz's rule.
    std::vector<Rational> derivatives(derivative + 1);
    derivatives[0] = 1;
    for (const Rational& other : nodes) {
      if (&other == &node) continue;
      for (int k = derivative; k >= 0; --k) {
        const Rational lower = k > 0 ? derivatives[k - 1] * k : Rational();
        derivatives[k] = (lower - derivatives[k] * other) / (node - other);
      }
    }
    weights.push_back(derivatives.back());
  }
  return weights;
}

}  // namespace outboard::pde::detail
