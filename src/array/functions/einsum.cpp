#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "array/facts.hpp"
#include "array/functions/axes.hpp"
#include "array/functions/contraction.hpp"
#include "ir/build.hpp"
#include "outboard/array/linalg.hpp"
#include "support/error.hpp"

namespace outboard {

using namespace array;

namespace {

// A letter is its own label. The axes under an ellipsis are -1, -2, ... from the last.

struct Subscripts {
  std::vector<Labels> operands;
  Labels result;
};

struct Term {
  Labels letters;
  std::optional<int> ellipsis{};  ///< How many letters stand before it.

  [[nodiscard]] Labels labels(int hidden_axes) const {
    Labels all = letters;
    for (int axis = 1; axis <= hidden_axes; ++axis)
      all.insert(all.begin() + ellipsis.value(), -axis);
    return all;
  }
};

Term parse_term(std::string_view text) {
  Term term;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char next = text[0];
    if ((next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z')) {
      term.letters.push_back(next);
    } else if (text.starts_with("...") && !term.ellipsis) {
      term.ellipsis = term.letters.size();
      text.remove_prefix(2);
    } else if (next != ' ') {
      fail(Error::Kind::value, {},
           "the subscripts of an array are letters, and at most one \"...\".");
    }
  }
  return term;
}

Labels parse_result(std::string_view text, const std::map<int, int>& uses, int hidden_axes) {
  const Term term = parse_term(text);
  for (const int letter : term.letters) {
    if (!uses.contains(letter) || std::ranges::count(term.letters, letter) > 1) {
      fail(Error::Kind::value, {}, "the result's subscript '{:c}' is repeated, or is no operand's.",
           letter);
    }
  }
  if (hidden_axes > 0 && !term.ellipsis) {
    fail(Error::Kind::value, {}, "the result needs \"...\" for the axes that have no letter.");
  }
  return term.labels(hidden_axes);
}

Subscripts parse(std::string_view text, const std::vector<Array>& operands) {
  const std::size_t arrow = text.find("->");
  std::string_view rest = text.substr(0, arrow);
  if (const auto terms = std::ranges::count(rest, ',') + 1; terms != std::ssize(operands)) {
    fail(Error::Kind::value, {}, "there are subscripts for {} operands, but {} were given.", terms,
         operands.size());
  }
  Subscripts found;
  std::map<int, int> uses;
  int hidden_axes = 0;
  for (const Array& operand : operands) {
    const Term term = parse_term(rest.substr(0, rest.find(',')));
    rest.remove_prefix(rest.find(',') + 1);
    const int unnamed = operand.ndim() - static_cast<int>(term.letters.size());
    if (unnamed < 0 || (unnamed > 0 && !term.ellipsis)) {
      fail(Error::Kind::value, {}, "operand {} has {} axes, but {} subscripts.",
           found.operands.size(), operand.ndim(), term.letters.size());
    }
    hidden_axes = std::max(hidden_axes, unnamed);
    for (const int letter : term.letters) ++uses[letter];
    found.operands.push_back(term.labels(unnamed));
  }
  Term implicit{{}, 0};
  for (const auto& [letter, count] : uses) {
    if (count == 1) implicit.letters.push_back(letter);
  }
  found.result = arrow == text.npos ? implicit.labels(hidden_axes)
                                    : parse_result(text.substr(arrow + 2), uses, hidden_axes);
  return found;
}

/// A view along the diagonal of the axes that share a label.
Labelled along_repeated_labels(const Array& array, const Labels& labels) {
  Labels distinct;
  Shape shape;
  std::vector<std::ptrdiff_t> sources;
  for (std::size_t axis = 0; axis < labels.size(); ++axis) {
    const ir::Expr& length = shape_of(array)[axis];
    sources.push_back(std::ranges::find(distinct, labels[axis]) - distinct.begin());
    if (sources.back() == std::ssize(distinct)) {
      distinct.push_back(labels[axis]);
      shape.push_back(length);
    }
    check(equal(shape[sources.back()], length), Error::Kind::value,
          "one subscript names axes of lengths {} and {}.", {shape[sources.back()], length});
  }
  if (distinct == labels) return {array, labels};
  const auto source = [&](const Place& place) {
    Place full;
    for (const std::ptrdiff_t axis : sources) full.push_back(place[axis]);
    return full;
  };
  return {view(array, shape, source), distinct};
}

/// Stretches axes of length 1 to the length that their label has elsewhere.
void broadcast_labels(std::vector<Labelled>& factors) {
  std::map<int, ir::Expr> lengths = lengths_of(factors);
  for (const auto& [array, labels] : factors) {
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      ir::Expr& length = lengths.at(labels[axis]);
      length = broadcast_shapes(std::array{Shape{length}, Shape{shape_of(array)[axis]}})[0];
    }
  }
  for (auto& [array, labels] : factors) {
    Shape shape;
    for (const int label : labels) shape.push_back(lengths.at(label));
    if (shape != shape_of(array)) array = broadcast_to(array, sizes_of(shape));
  }
}

/// The labels of two factors that another factor or the result still needs.
Labels needed_of(const std::vector<Labelled>& factors, std::size_t first, std::size_t second,
                 const Labels& result) {
  std::set<int> elsewhere(result.begin(), result.end());
  for (std::size_t i = 0; i < factors.size(); ++i) {
    if (i != first && i != second)
      elsewhere.insert(factors[i].labels.begin(), factors[i].labels.end());
  }
  Labels needed;
  for (const std::size_t i : {first, second}) {
    for (const int label : factors[i].labels) {
      if (elsewhere.erase(label) > 0) needed.push_back(label);
    }
  }
  return needed;
}

/// Sizes may be variables, so the best pair is the one whose product loses the most axes.
void contract_best_pair(std::vector<Labelled>& factors, const Labels& result, DType dtype) {
  std::array<std::ptrdiff_t, 4> best{std::numeric_limits<std::ptrdiff_t>::max()};
  for (std::ptrdiff_t i = 0; i < std::ssize(factors); ++i) {
    for (std::ptrdiff_t j = i + 1; j < std::ssize(factors); ++j) {
      const std::ptrdiff_t axes = std::ssize(needed_of(factors, i, j, result));
      const std::ptrdiff_t before = std::max(factors[i].array.ndim(), factors[j].array.ndim());
      best = std::min(best, {axes - before, axes, i, j});
    }
  }
  const auto [growth, axes, first, second] = best;
  const Labels kept = factors.size() == 2 ? result : needed_of(factors, first, second, result);
  factors[first] = {contract(factors[first], factors[second], kept, dtype), kept};
  factors.erase(factors.begin() + second);
}

}  // namespace

Array einsum(std::string_view subscripts, const std::vector<Array>& operands) {
  return operation("einsum", [&] {
    const auto [labels, result] = parse(subscripts, operands);
    DType dtype = operands[0].dtype();
    std::vector<Labelled> factors;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      dtype = promote_types(dtype, operands[i].dtype());
      factors.push_back(along_repeated_labels(operands[i], labels[i]));
    }
    if (factors.size() == 1) {
      const bool is_view = !result.empty() && result.size() == factors[0].labels.size();
      return is_view ? arranged(factors[0], result) : sum_of_products(factors, result, dtype);
    }
    broadcast_labels(factors);
    while (factors.size() > 1) contract_best_pair(factors, result, dtype);
    return factors[0].array;
  });
}

}  // namespace outboard
