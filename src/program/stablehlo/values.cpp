#include <algorithm>
#include <iterator>

#include "ir/build.hpp"
#include "ir/ops.hpp"
#include "program/stablehlo/operators.hpp"
#include "program/stablehlo/refusal.hpp"
#include "program/stablehlo/translator.hpp"

// Expressions, and the lanes that they vary along.

namespace outboard::program::stablehlo {

using namespace ir;
using analysis::Sum;
using std::int64_t;

namespace {

/// Where each of some lanes is among all.
Integers axes_of(const Integers& some, const Integers& all) {
  Integers axes;
  for (const int64_t lane : some) axes.push_back(std::ranges::find(all, lane) - all.begin());
  return axes;
}

Integers without(Integers all, const Integers& some) {
  std::erase_if(all, [&](int64_t lane) { return std::ranges::count(some, lane) > 0; });
  return all;
}

}  // namespace

Integers Translator::united(const Integers& a, const Integers& b) {
  Integers both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

Integers Translator::shape_of(const Integers& lanes) const {
  Integers shape;
  for (const int64_t lane : lanes) shape.push_back(lanes_[lane].length);
  return shape;
}

Tensor Translator::spread(const Wide& wide, const Integers& lanes) {
  return builder_.broadcast(wide.tensor, shape_of(lanes), axes_of(wide.lanes, lanes));
}

Translator::Wide Translator::in_order(const Tensor& tensor, Integers lanes) {
  const Integers given = lanes;
  std::ranges::sort(lanes);
  return {builder_.transpose(tensor, axes_of(lanes, given)), lanes};
}

Translator::Wide Translator::apply(OpCode code, const std::vector<Wide>& operands) {
  Integers lanes;
  for (const Wide& operand : operands) lanes = united(lanes, operand.lanes);
  Tensors in;
  for (const Wide& operand : operands) in.push_back(spread(operand, lanes));
  const std::string_view name = spelling(code, in[0].type);
  const bool compares = info(code).signature == ir::Signature::comparison;
  return {compares ? builder_.compare(name, in[0], in[1]) : builder_.apply(name, in), lanes};
}

Translator::Wide Translator::reduced(OpCode code, const Wide& operand, const Integers& lanes) {
  const Integers all = united(operand.lanes, lanes);
  const Type type = operand.tensor.type;
  return {builder_.reduce(spelling(code, type), spread(operand, all), *identity(code, type),
                          axes_of(lanes, all)),
          without(all, lanes)};
}

Translator::Wide Translator::where_active(const Wide& wide, const Value& otherwise) {
  return mask_ ? apply(OpCode::select, {*mask_, wide, {builder_.constant(otherwise)}}) : wide;
}

Tensor Translator::anywhere(const Wide& condition) {
  const Wide active = mask_ ? apply(OpCode::logical_and, {*mask_, condition}) : condition;
  return reduced(OpCode::logical_or, active, active.lanes).tensor;
}

Translator::Wide Translator::value(const Expr& expr) {
  if (const auto* known = expr.as<Const>()) return {builder_.constant(known->value)};
  if (const auto* variable = expr.as<Var>()) return variables_.at(variable->symbol);
  if (const auto found = values_.find(expr); found != values_.end()) return found->second;
  const Wide result = expr.as<Op>() != nullptr     ? operation(expr, *expr.as<Op>())
                      : expr.as<Load>() != nullptr ? load(*expr.as<Load>())
                                                   : reduction(*expr.as<Reduce>());
  values_.emplace(expr, result);
  return result;
}

Translator::Wide Translator::operation(const Expr& expr, const Op& applied) {
  if (const auto simpler = expansion(applied)) return value(*simpler);
  std::vector<Wide> operands;
  for (const Expr& operand : applied.operands) operands.push_back(value(operand));
  if (applied.code == OpCode::cast)
    return {builder_.convert(operands[0].tensor, expr.type()), operands[0].lanes};
  if (applied.code == OpCode::div && arithmetic_ == Arithmetic::ieee)
    return quotient(operands[0], operands[1]);
  const Wide result = apply(applied.code, operands);
  const auto special = exception(applied);
  if (!special || special->applies.as_integer() == 0) return result;
  return apply(OpCode::select, {value(special->applies), value(special->value), result});
}

/// XLA multiplies by the reciprocal of a divisor that is constant or broadcast, so that 49 / 49
/// falls short of 1. This divisor is neither: it is NaN where the dividend is.
Translator::Wide Translator::quotient(const Wide& dividend, const Wide& divisor) {
  const Wide is_nan = apply(OpCode::ne, {dividend, dividend});
  return apply(OpCode::div, {dividend, apply(OpCode::select, {is_nan, dividend, divisor})});
}

/// A sum of products along the innermost lane, as a matrix unit takes it.
std::optional<Translator::Wide> Translator::contraction(const Reduce& reduce) {
  const auto* factors = reduce.value.operands_of(OpCode::mul);
  if (reduce.code != OpCode::add || factors == nullptr || !is_real(reduce.value.type()))
    return std::nullopt;
  const Integers summed{std::ssize(lanes_) - 1};
  const Wide a = value((*factors)[0]);
  const Wide b = value((*factors)[1]);
  const Integers a_own = without(a.lanes, b.lanes);
  const Integers b_own = without(b.lanes, a.lanes);
  const Integers both = without(a.lanes, a_own);
  if (std::ranges::count(both, summed[0]) == 0 || a_own.size() + b_own.size() == 0)
    return std::nullopt;
  const Integers shared = without(both, summed);
  Integers lanes = shared;
  for (const Integers* own : {&a_own, &b_own}) lanes.insert(lanes.end(), own->begin(), own->end());
  return in_order(builder_.contract(a.tensor, a.tensor.rank() - 1, axes_of(shared, a.lanes),
                                    b.tensor, b.tensor.rank() - 1, axes_of(shared, b.lanes)),
                  lanes);
}

Translator::Wide Translator::reduction(const Reduce& reduce) {
  const Value first = *identity(reduce.code, reduce.value.type());
  const Range& range = reduce.range;
  bounds_.enter(range);
  if (!most(range.end - range.begin)) {
    const Symbol total("total", first.type);
    run({Alloc{{total, {}}}, Store{total, {}, constant(first)},
         For{range, {Store{total, {}, reduce.value, reduce.code}}}});
    return load({total, {}});
  }
  Wide total{builder_.constant(first)};
  in_lane(range, 1, false, [&] {
    const int64_t lane = std::ssize(lanes_) - 1;
    const bool is_padded = mask_ && std::ranges::count(mask_->lanes, lane) > 0;
    if (is_padded) {
      total = reduced(reduce.code, where_active(value(reduce.value), first), {lane});
    } else if (const auto product = contraction(reduce)) {
      total = *product;
    } else {
      total = reduced(reduce.code, value(reduce.value), {lane});
    }
  });
  return total;
}

Sum Translator::resolved(const Expr& index) const {
  const Sum given = analysis::to_sum(index);
  Sum sum{.constant = given.constant};
  for (const auto& [term, factor] : given.terms) {
    const auto* variable = term.as<Var>();
    const bool is_defined = variable != nullptr && definitions_.contains(variable->symbol);
    sum = plus(sum, factor, is_defined ? definitions_.at(variable->symbol) : Sum{{{term, 1}}});
  }
  return sum;
}

std::optional<int64_t> Translator::most(const Expr& size) const {
  const Sum sum = resolved(size);
  return sum.terms.empty() ? std::max<int64_t>(sum.constant, 0) : bounds_.most(size);
}

Sum Translator::pinned(const Expr& index) {
  Sum sum = resolved(index);
  for (auto& [term, factor] : sum.terms) {
    if (term.as<Var>() != nullptr) continue;
    const Symbol name("term", Type::i64);
    variables_.insert_or_assign(name, value(term));
    bounds_.set(name, bounds_.of(term));
    term = name;
  }
  return sum;
}

void Translator::define(const Symbol& variable, const Sum& sum) {
  variables_.insert_or_assign(variable, value(to_index(sum)));
  definitions_.insert_or_assign(variable, sum);
}

void Translator::masked(const Wide& condition, const Action& inside) {
  const std::optional<Wide> before = mask_;
  mask_ = before ? apply(OpCode::logical_and, {*before, condition}) : condition;
  values_.clear();
  inside();
  values_.clear();
  mask_ = before;
}

void Translator::in_lane(const Range& range, int64_t step, bool is_independent,
                         const Action& inside) {
  const Expr distance = range.end - range.begin;
  const bool is_exact = resolved(distance).terms.empty();
  const auto reach = most(distance);
  if (!reach) refuse("a range whose length depends on data", keep_sizes_fixed, line_of(range.var));
  if (*reach == 0) return;
  const int64_t length = (*reach + step - 1) / step;
  const Sum begin = pinned(range.begin);
  const Expr total = to_index(pinned(distance));
  const Symbol lane("lane", Type::i64);
  variables_.emplace(lane, Wide{builder_.iota({length}, 0), {std::ssize(lanes_)}});
  bounds_.set(lane, {0, static_cast<double>(length - 1)});
  lanes_.push_back({lane, length, is_independent});
  values_.clear();
  define(range.var, plus(begin, step, {{{lane, 1}}}));
  if (is_exact) {
    inside();
  } else {
    masked(value(less(Expr(lane) * step, total)), inside);
  }
  values_.clear();
  lanes_.pop_back();
}

}  // namespace outboard::program::stablehlo
