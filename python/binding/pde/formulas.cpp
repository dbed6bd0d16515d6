#include <map>

#include "pde/formula.hpp"

namespace outboard::python {
namespace {

using pde::DerivativeOptions;
using pde::Expr;

using Unary = Expr (*)(const Expr&);
using Binary = Expr (*)(const Expr&, const Expr&);

Formula call_unary(const std::string& name, const Formula& a) {
  static const std::map<std::string, Unary> table{
      {"sqrt", pde::sqrt},       {"exp", pde::exp},     {"log", pde::log},     {"sin", pde::sin},
      {"cos", pde::cos},         {"tan", pde::tan},     {"asin", pde::asin},   {"acos", pde::acos},
      {"atan", pde::atan},       {"sinh", pde::sinh},   {"cosh", pde::cosh},   {"tanh", pde::tanh},
      {"asinh", pde::asinh},     {"acosh", pde::acosh}, {"atanh", pde::atanh}, {"erf", pde::erf},
      {"erfc", pde::erfc},       {"floor", pde::floor}, {"sign", pde::sign},   {"Abs", pde::Abs},
      {"ceiling", pde::ceiling}, {"Not", pde::Not}};
  const auto* scalar = std::get_if<Expr>(&a.value);
  if (scalar == nullptr) refuse(name, {a});
  return {table.at(name)(*scalar)};
}

Formula call_binary(const std::string& name, const Formula& a, const Formula& b) {
  static const std::map<std::string, Binary> table{
      {"pow", pde::pow},       {"atan2", pde::atan2}, {"Min", pde::Min}, {"Max", pde::Max},
      {"Mod", pde::Mod},       {"Lt", pde::Lt},       {"Le", pde::Le},   {"Gt", pde::Gt},
      {"CondEq", pde::CondEq}, {"Ge", pde::Ge},       {"Ne", pde::Ne},   {"And", pde::And},
      {"Or", pde::Or}};
  if (a.value.index() != 0 || b.value.index() != 0) refuse(name, {a, b});
  return {table.at(name)(a.scalar(), b.scalar())};
}

Formula piecewise(const std::vector<std::pair<Formula, Formula>>& pieces) {
  std::vector<std::pair<Expr, Expr>> converted;
  for (const auto& [value, condition] : pieces) {
    converted.emplace_back(value.scalar(), condition.scalar());
  }
  return {pde::Piecewise(converted)};
}

template <class Operation>
auto arithmetic(const char* symbol) {
  return
      [symbol](const Formula& a, const Formula& b) { return dispatch(symbol, Operation(), a, b); };
}

template <class Function>
Formula on_any(const Formula& formula, const Function& function) {
  return dispatch("", function, formula);
}

void bind_methods(nb::class_<Formula>& formula) {
  formula.def("derivative", [](const Formula& f, const std::string& name) {
    return on_any(f, [&](const auto& value) { return value.derivative(name, here()); });
  });
  formula.def("with_options", [](const Formula& f, const DerivativeOptions& options) {
    return on_any(f, [&](const auto& value) { return value.with(options, here()); });
  });
  formula.def("laplace", [](const Formula& f) {
    return on_any(f, [](const auto& value) { return value.laplace(here()); });
  });
  formula.def("transposed", [](const Formula& f) {
    return on_any(f, [](const auto& value) { return value.T(); });
  });
  formula.def("negated",
              [](const Formula& f) { return on_any(f, [](const auto& value) { return -value; }); });
  formula.def("subs", [](const Formula& f, const Formula& old, const Formula& replacement) {
    return on_any(f, [&](const auto& value) {
      return value.subs(old.scalar(), replacement.scalar(), here());
    });
  });
  formula.def("evaluate", [](const Formula& f) { return Formula{f.scalar().evaluate(here())}; });
  formula.def("text", [](const Formula& f) {
    return std::visit([](const auto& value) { return readable(value.str()); }, f.value);
  });
  formula.def("rank", [](const Formula& f) { return f.value.index(); });
  formula.def("value", [](const Formula& f) { return f.scalar().number(); });
  formula.def("same", [](const Formula& a, const Formula& b) {
    return a.value.index() == 0 && b.value.index() == 0 && pde::identical(a.scalar(), b.scalar());
  });
  formula.def("hash", [](const Formula& f) { return pde::hash(f.scalar()); });
}

void bind_derivatives(nb::module_& module) {
  nb::class_<DerivativeOptions>(module, "DerivativeOptions")
      .def_static("of", [](std::optional<int> deriv_order, std::optional<int> fd_order,
                           std::optional<pde::Side> side, const std::vector<Formula>& x0,
                           const std::vector<Formula>& weights) {
        return DerivativeOptions{deriv_order, fd_order, side, scalars(x0), scalars(weights)};
      });
  module.def("derivative",
             [](const Formula& operand,
                const std::vector<std::pair<pde::Dimension, DerivativeOptions>>& along) {
               return Formula{pde::Derivative(operand.scalar(), along, here())};
             });
}

}  // namespace

std::string Formula::kind() const {
  return value.index() == 0 ? "a scalar" : value.index() == 1 ? "a vector" : "a tensor";
}

const Expr& Formula::scalar() const {
  if (const auto* expr = std::get_if<Expr>(&value)) return *expr;
  throw Error(Error::Kind::type,
              "a scalar formula is needed here, not " + kind() + ". Give one of its components.");
}

std::vector<Expr> scalars(const std::vector<Formula>& formulas) {
  std::vector<Expr> converted;
  for (const Formula& formula : formulas) converted.push_back(formula.scalar());
  return converted;
}

void refuse(const std::string& operation, const std::vector<Formula>& operands) {
  std::string kinds;
  for (const Formula& operand : operands) kinds += (kinds.empty() ? "" : " and ") + operand.kind();
  throw Error(Error::Kind::type, "\"" + operation + "\" does not apply to " + kinds +
                                     ". Check the operands, or write it for each component.");
}

void bind_formulas(nb::module_& module) {
  nb::class_<Formula> formula(module, "Formula");
  nb::enum_<pde::Side>(module, "Side", "The side that a difference leans to.")
      .value("left", pde::left)
      .value("centered", pde::centered)
      .value("right", pde::right);
  bind_derivatives(module);
  bind_methods(formula);
  module.def("number", [](double value) { return Formula{Expr(value)}; });
  module.def("add", arithmetic<std::plus<>>("+"));
  module.def("subtract", arithmetic<std::minus<>>("-"));
  module.def("multiply", arithmetic<std::multiplies<>>("*"));
  module.def("divide", arithmetic<std::divides<>>("/"));
  module.def("call_unary", call_unary);
  module.def("call_binary", call_binary);
  module.def("piecewise", piecewise);
  module.def("solve", [](const Formula& expression, const Formula& target) {
    const auto solve = [](const auto& a, const auto& b) -> decltype(pde::solve(a, b)) {
      return pde::solve(a, b, here());
    };
    return dispatch("solve", solve, expression, target);
  });
}

}  // namespace outboard::python
