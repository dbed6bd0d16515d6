#include "transform/factorize.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "ir/build.hpp"
#include "ir/traverse.hpp"

namespace outboard::transform {
namespace {

using namespace ir;

/// Atoms, numbered in the order met so that the result is repeatable, with their exponents.
using Powers = std::map<int, int>;

/// A number, times scalars that are the same at every point, times factors that vary.
struct Term {
  Rational number = 1;
  Powers scalars{};
  Powers factors{};

  [[nodiscard]] bool is_unweighted() const { return scalars.empty() && abs(number) == 1; }
  [[nodiscard]] Term weight() const { return {abs(number), scalars}; }
  friend bool operator==(const Term&, const Term&) = default;
};

using Sum = std::vector<Term>;

Powers times(Powers a, const Powers& b, int sign = 1) {
  for (const auto& [atom, power] : b) {
    a[atom] += sign * power;
    if (a[atom] == 0) a.erase(atom);
  }
  return a;
}

Term operator*(const Term& a, const Term& b) {
  return {a.number * b.number, times(a.scalars, b.scalars), times(a.factors, b.factors)};
}

Term inverse(const Term& a) {
  return {Rational(1) / a.number, times({}, a.scalars, -1), times({}, a.factors, -1)};
}

Sum scaled(Sum sum, const Term& by) {
  for (Term& term : sum) term = term * by;
  return sum;
}

Sum plus(Sum sum, const Sum& more) {
  for (const Term& term : more) {
    const auto like = std::ranges::find_if(sum, [&](const Term& other) {
      return other.scalars == term.scalars && other.factors == term.factors;
    });
    if (like == sum.end()) {
      sum.push_back(term);
    } else {
      like->number = like->number + term.number;
    }
  }
  std::erase_if(sum, [](const Term& term) { return term.number.sign() == 0; });
  return sum;
}

/// The terms, in groups that agree in `key`, in the order of their first members.
template <class Key>
std::vector<Sum> group_by(const Sum& sum, const Key& key) {
  std::vector<Sum> groups;
  for (const Term& term : sum) {
    const auto group = std::ranges::find_if(groups, [&](Sum& g) { return key(g[0]) == key(term); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(term);
  }
  return groups;
}

std::vector<Sum> by_weight(const Sum& sum) { return group_by(sum, std::mem_fn(&Term::weight)); }

/// How many multiplications by a weight the sum needs.
std::ptrdiff_t weights_in(const Sum& sum) {
  return std::ranges::count_if(by_weight(sum), [](const Sum& g) { return !g[0].is_unweighted(); });
}

/// The scalars that every term has to the same power.
Powers common_scalars(const Sum& sum) {
  Powers common = sum[0].scalars;
  for (const Term& term : sum) {
    std::erase_if(common, [&](const auto& power) {
      return std::ranges::find(term.scalars, power) == term.scalars.end();
    });
  }
  return common;
}

class Factorizer {
 public:
  Factorizer(const Program& program, std::span<const Expr> roots) : uses_(count_uses(roots)) {
    const SymbolSet parameters(program.scalars.begin(), program.scalars.end());
    for_each_node(roots, [&](const Expr& node) {
      const auto* var = node.as<Var>();
      const auto varies = [&](const Expr& child) { return varying_.contains(child); };
      if (node.node().reads_memory || (var != nullptr && !parameters.contains(var->symbol)) ||
          std::ranges::any_of(children(node), varies)) {
        varying_.insert(node);
      }
    });
  }

  Expr simplified(const Expr& expr) {
    return is_real(expr.type()) ? build(expand(expr), expr.type()) : expr;
  }

 private:
  struct Atom {
    Expr expr;
    Sum sum;  ///< What it was built from, if it is a sum that is used in one place.
  };

  Term atom(const Expr& expr, bool varies, Sum sum = {}) {
    const Expr value = varies ? expr : convert(expr, Type::f64);
    const auto [entry, is_new] = numbers_.emplace(value, static_cast<int>(atoms_.size()));
    if (is_new) atoms_.push_back({value, std::move(sum)});
    Term term;
    (varies ? term.factors : term.scalars)[entry->second] = 1;
    return term;
  }

  static bool varies(const Sum& sum) {
    return std::ranges::any_of(sum, [](const Term& term) { return !term.factors.empty(); });
  }

  /// The sum as one term, with a weight that all its terms share taken out.
  Term as_term(const Sum& sum, Type type, bool shared = false) {
    if (sum.empty()) return {0};
    if (sum.size() == 1) return sum[0];
    if (!varies(sum)) return atom(build(sum, Type::f64), false);
    const Term weight = by_weight(sum).size() == 1 ? sum[0].weight()
                        : shared                   ? Term{}
                                                   : Term{.scalars = common_scalars(sum)};
    const Sum rest = scaled(sum, inverse(weight));
    return weight * atom(build(rest, type), true, shared ? Sum{} : rest);
  }

  /// `m / dt^2 + eta / dt` becomes `(m + eta * dt) / dt^2`. Only scalars that are already divisors
  /// are taken out, since any other might be zero.
  Term as_divisor(const Sum& sum, Type type) {
    const auto lead = std::ranges::find_if(sum, [](const Term& term) {
      return std::ranges::all_of(term.scalars, [](const auto& power) { return power.second < 0; });
    });
    if (lead == sum.end() || !varies(sum)) return as_term(sum, type);
    const Term weight{lead->number, lead->scalars};
    return weight * as_term(scaled(sum, inverse(weight)), type);
  }

  /// `k * (a - 1000)` would lose the digits that the difference keeps, if it were multiplied out.
  Sum kept_apart(const Sum& sum, Type type) {
    const auto is_offset = [](const Term& term) { return term.factors.empty(); };
    if (!varies(sum) || std::ranges::none_of(sum, is_offset)) return sum;
    return {atom(build(sum, type), true)};
  }

  Sum product(const Sum& a, const Sum& b, Type type) {
    if (a.empty() || b.empty()) return {};
    if (!varies(a)) return scaled(kept_apart(b, type), as_term(a, type));
    if (!varies(b)) return scaled(kept_apart(a, type), as_term(b, type));
    const Term first = as_term(a, type);
    return {first * as_term(b, type)};
  }

  /// What is used twice is computed once, so it stays whole. Small scalars need not: they end up
  /// outside the loops, and may cancel.
  Sum expand(const Expr& node) {
    if (const auto found = expanded_.find(node); found != expanded_.end()) return found->second;
    Sum sum = expand_once(node);
    const bool moves = varying_.contains(node);
    if (uses_.at(node) > 1 && !sum.empty() && (moves || node.node().tree_size > 64)) {
      const Term whole = as_term(sum, node.type(), true);
      const Powers& parts = moves ? whole.factors : whole.scalars;
      const bool simple = moves && parts.size() == 1 && parts.begin()->second == 1;
      sum = {simple ? whole : atom(build({whole}, moves ? node.type() : Type::f64), moves)};
    }
    return expanded_[node] = sum;
  }

  Sum expand_once(const Expr& node) {
    const Type type = node.type();
    const bool moves = varying_.contains(node);
    if (const auto value = exact_value(node)) return plus({}, {{*value}});
    const auto* applied = node.as<Op>();
    if (applied == nullptr) return {atom(node, moves)};
    const auto& [code, in] = *applied;
    if (code == OpCode::neg) return scaled(expand(in[0]), {-1});
    if (code == OpCode::cast && !moves && is_real(in[0].type())) return expand(in[0]);
    if (code == OpCode::add || code == OpCode::sub || code == OpCode::mul || code == OpCode::div) {
      const Sum a = expand(in[0]);
      const Sum b = expand(in[1]);
      if (code == OpCode::mul) return product(a, b, type);
      if (code != OpCode::div) return plus(a, scaled(b, {code == OpCode::add ? 1 : -1}));
      if (!b.empty()) return product(a, {inverse(as_divisor(b, type))}, type);
    }
    std::vector<Expr> operands = in;
    for (Expr& operand : operands) operand = simplified(operand);
    return {atom(with_children(node, std::move(operands)), moves)};
  }

  /// Adds up the scalar weights of one factor, as at the centre of a Laplacian. A plain number is
  /// kept apart: rounding `1 - 4 * k` for a small k would bias every step alike.
  Sum merge_weights(const Sum& sum) {
    Sum merged;
    const auto key = [](const Term& term) { return std::pair(term.factors, term.scalars.empty()); };
    for (Sum& group : group_by(sum, key)) {
      const Term factors{.factors = group[0].factors};
      for (Term& term : group) term.factors.clear();
      merged.push_back(as_term(group, Type::f64) * factors);
    }
    return merged;
  }

  /// Takes out factors that several terms have, the commonest first.
  Sum extract_factors(Sum sum, Type type) {
    const auto has = [](const Term& term, std::pair<int, int> factor) {
      const auto found = term.factors.find(factor.first);
      const bool plain = term.scalars.empty() && term.factors.size() == 1 && factor.second > 0;
      return found != term.factors.end() && found->second * factor.second > 0 && !plain;
    };
    while (true) {
      std::map<std::pair<int, int>, int> counts;
      for (const Term& term : sum) {
        for (const auto& [atom, power] : term.factors) {
          const std::pair factor(atom, power > 0 ? 1 : -1);
          if (has(term, factor)) ++counts[factor];
        }
      }
      const auto best = std::ranges::max_element(counts, {}, [](auto& n) { return n.second; });
      if (best == counts.end() || best->second < 2) return sum;
      const auto tail = std::ranges::stable_partition(
          sum, [&](const Term& term) { return !has(term, best->first); });
      const Term common{.factors = {best->first}};
      const Term joined =
          common * as_term(scaled({tail.begin(), tail.end()}, inverse(common)), type);
      sum.erase(tail.begin(), tail.end());
      sum.push_back(joined);
    }
  }

  /// Moves a term's weight into a sum among its factors, if the weights there absorb it for free.
  Term absorb_weight(const Term& term, Type type) {
    if (term.is_unweighted()) return term;
    for (const auto& [number, power] : term.factors) {
      const Sum inner = atoms_[number].sum;
      if (power != 1 || inner.empty()) continue;
      const Sum absorbed = scaled(inner, {term.number, term.scalars});
      if (weights_in(absorbed) > weights_in(inner)) continue;
      return Term{.factors = times(term.factors, {{number, -1}})} *
             atom(build(absorbed, type), true);
    }
    return term;
  }

  Expr build_product(const Rational& number, const Powers& powers, Type type) const {
    std::optional<Expr> above;
    std::optional<Expr> below;
    if (number != 1) above = real(number, type);
    for (const auto& [atom, power] : powers) {
      std::optional<Expr>& side = power > 0 ? above : below;
      for (int i = 0; i < std::abs(power); ++i) {
        side = side ? *side * atoms_[atom].expr : atoms_[atom].expr;
      }
    }
    const Expr numerator = above.value_or(real(1, type));
    return below ? numerator / *below : numerator;
  }

  Expr build_weight(const Rational& number, const Powers& scalars, Type type) const {
    if (scalars.empty()) return real(number, type);
    return convert(build_product(number, scalars, Type::f64), type);
  }

  struct Signed {
    Expr value;
    bool negative;
  };

  /// Negative only if every part is.
  static Signed total(std::vector<Signed> parts) {
    const auto first = std::ranges::find(parts, false, &Signed::negative);
    if (first != parts.end()) std::rotate(parts.begin(), first, first + 1);
    Signed result = parts[0];
    for (const auto& [value, negative] : std::span(parts).subspan(1)) {
      result.value = negative == result.negative ? result.value + value : result.value - value;
    }
    return result;
  }

  Signed build_group(const Sum& group, Type type) const {
    const Term weight = group[0].weight();
    std::vector<Signed> parts;
    for (const Term& term : group) {
      parts.push_back({build_product(1, term.factors, type), term.number.sign() < 0});
    }
    const auto [inner, negative] = total(std::move(parts));
    if (weight.is_unweighted()) return {inner, negative};
    const Expr factor =
        build_weight(negative ? -weight.number : weight.number, weight.scalars, type);
    return {inner == real(1, type) ? factor : factor * inner, false};
  }

  Expr build(Sum sum, Type type) {
    if (sum.empty()) return real(0, type);
    std::vector<Signed> parts;
    if (!varies(sum)) {
      for (const Term& term : sum) {
        parts.push_back({build_weight(term.number, term.scalars, Type::f64), false});
      }
      const bool plain = sum.size() == 1 && sum[0].scalars.empty();
      return plain ? real(sum[0].number, type) : convert(total(std::move(parts)).value, type);
    }
    sum = extract_factors(merge_weights(sum), type);
    Sum absorbed;
    for (const Sum& group : by_weight(sum)) {
      for (const Term& term : group) {
        absorbed.push_back(group.size() == 1 ? absorb_weight(term, type) : term);
      }
    }
    // Unweighted terms lead, so that each weighted group can be one multiply-add.
    std::ranges::stable_partition(absorbed, &Term::is_unweighted);
    for (const Sum& group : by_weight(absorbed)) parts.push_back(build_group(group, type));
    const auto [value, negative] = total(std::move(parts));
    return negative ? -value : value;
  }

  std::unordered_map<Expr, int> uses_;
  std::unordered_set<Expr> varying_;
  std::unordered_map<Expr, Sum> expanded_;
  std::vector<Atom> atoms_;
  std::unordered_map<Expr, int> numbers_;
};

}  // namespace

Program factorize(Program program) {
  if (program.arithmetic != Arithmetic::real) return program;
  program.body = rewrite(program.body, [&](const Stmt& stmt) -> Body {
    Factorizer factorizer(program, expressions(stmt));
    return {map_expressions(stmt, [&](const Expr& root) { return factorizer.simplified(root); })};
  });
  return program;
}

}  // namespace outboard::transform
