#include "pde/stencil.hpp"

#include <cmath>

#include "pde/weights.hpp"
#include "support/error.hpp"

namespace outboard::pde::detail {

Difference choose_stencil(const Differentiation& how, const Standpoint& from, int weight_count,
                          const Location& where) {
  const int shift = static_cast<int>(how.side.value_or(centered)) - static_cast<int>(centered);
  if (weight_count > 0) {
    const double first = from.offset - (weight_count - 1) / 2.0;
    if (first != std::floor(first)) {
      fail(Error::Kind::value, where,
           "{} weights cannot be centred on a derivative along {} that is taken {} cells from its "
           "operand's values.\nGive an odd number on the values, and an even number halfway "
           "between.",
           weight_count, name_of(how.axis), from.offset);
    }
    return {how.axis, how.derivative, static_cast<int>(first) + shift, {}};
  }

  const int order = how.derivative == 1 && how.order == 2 && !how.side ? 1 : how.order;
  int first = static_cast<int>(std::ceil(from.offset - order / 2.0));
  int last = static_cast<int>(std::floor(from.offset + order / 2.0));
  const bool on_a_value = from.offset == std::floor(from.offset);
  if (!on_a_value && last - first < 1) {
    first = static_cast<int>(std::floor(from.offset));
    last = first + 1;
  } else if (first == last && how.derivative > 0) {
    from.leans_back ? --first : ++last;
  }
  // Between two values, an even derivative needs a wider stencil than its order says.
  for (; last - first < how.derivative; ++last) --first;

  std::vector<Rational> nodes;
  for (int node = first; node <= last; ++node) {
    nodes.push_back(Rational(node + shift) - Rational::from_double(from.offset));
  }
  return {how.axis, how.derivative, first + shift, difference_weights(how.derivative, nodes)};
}

}  // namespace outboard::pde::detail
