#include <fmt/core.h>

#include <algorithm>

#include "outboard/pde/operator.hpp"
#include "pde/nodes.hpp"
#include "support/error.hpp"
#include "support/join.hpp"

namespace outboard::pde {
namespace {

using namespace detail;

Equation assignment(const Expr& lhs, const Expr& rhs, const EqOptions& options,
                    const Location& where) {
  require_element(lhs, "the left side of Eq", where);
  return {Equation::Kind::assign, lhs, rhs, where, options.implicit_dims, options.subdomain};
}

template <class Self>
Eq by_components(const Components<Self>& lhs, const Components<Self>& rhs, const EqOptions& options,
                 const Location& where) {
  if (lhs.rows() != rhs.rows() || lhs.columns() != rhs.columns()) {
    fail(Error::Kind::value, where, "Eq: the left side is {} by {}, but the right is {} by {}.",
         lhs.rows(), lhs.columns(), rhs.rows(), rhs.columns());
  }
  std::vector<Equation> parts;
  for (std::size_t i = 0; i < lhs.components().size(); ++i) {
    const Expr& target = lhs.components()[i];
    // A diagonal tensor has nothing to assign to off its diagonal, and a symmetric one has each
    // of those fields twice. As in Devito, the lower triangle gives their values.
    if (target.number() == 0) continue;
    const auto twin = std::ranges::find_if(
        parts, [&](const Equation& earlier) { return identical(earlier.lhs, target); });
    if (twin != parts.end()) {
      twin->rhs = rhs.components()[i];
    } else {
      parts.push_back(assignment(target, rhs.components()[i], options, where));
    }
  }
  return Internals::eq(std::move(parts));
}

Eq adding(const Eq& eq) {
  std::vector<Equation> parts = Internals::parts(eq);
  for (Equation& part : parts) part.adds = true;
  return Internals::eq(std::move(parts));
}

std::string text_of(const Equation& part) {
  const std::string lhs = part.lhs.str();
  const std::string rhs = part.rhs.str();
  if (part.kind == Equation::Kind::assign) {
    return fmt::format("{}({}, {})", part.adds ? "Inc" : "Eq", lhs, rhs);
  }
  if (part.kind == Equation::Kind::inject) {
    return fmt::format("{}.inject({}, {})", part.points->name, lhs, rhs);
  }
  return fmt::format("{}.interpolate({}{})", part.points->name, rhs,
                     part.adds ? ", increment=True" : "");
}

}  // namespace

Eq::Eq(const Expr& lhs, const Expr& rhs, const EqOptions& options, const Location& where)
    : Eq(Internals::eq({assignment(lhs, rhs, options, where)})) {}

Eq::Eq(const Vector& lhs, const Vector& rhs, const EqOptions& options, const Location& where)
    : Eq(by_components(lhs, rhs, options, where)) {}

Eq::Eq(const Tensor& lhs, const Tensor& rhs, const EqOptions& options, const Location& where)
    : Eq(by_components(lhs, rhs, options, where)) {}

std::string Eq::str() const { return join(*parts_, "\n", text_of); }

Inc::Inc(const Eq& assignment) : Eq(adding(assignment)) {}

std::vector<Eq> operator+(std::vector<Eq> first, const std::vector<Eq>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace outboard::pde
