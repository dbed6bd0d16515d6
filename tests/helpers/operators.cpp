#include "helpers/operators.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/build.hpp"
#include "ir/ops.hpp"

namespace outboard::test {
namespace {

using namespace ir;

std::vector<Value> awkward_values(Type type) {
  std::vector<Value> values;
  if (is_real(type)) {
    using Single = std::numeric_limits<float>;
    using Double = std::numeric_limits<double>;
    const bool single = type == Type::f32;
    for (const double value :
         {0.0, -0.0, 1.0, -1.0, 0.1, -2.5, 3.0, 1e10, Double::quiet_NaN(), Double::infinity(),
          -Double::infinity(), single ? Single::denorm_min() : Double::denorm_min(),
          single ? Single::max() : Double::max()}) {
      values.push_back(Value::of_real(value, type));
    }
    return values;
  }
  const std::int64_t most = std::numeric_limits<std::int64_t>::max() >> (64 - 8 * info(type).bytes);
  for (const std::int64_t value :
       std::vector<std::int64_t>{0, 1, -1, 2, -2, 7, -7, most / 2 + 1, most, -most - 1}) {
    values.push_back(Value::of_integer(value, type));
  }
  return values;
}

std::optional<Value> evaluate_operator(const Expr& expr, const std::array<Expr, 3>& inputs,
                                       const std::array<Value, 3>& values) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (expr == inputs[i]) return values[i];
  }
  if (const auto* number = expr.as<Const>()) return number->value;
  std::vector<Value> in;
  for (const Expr& child : children(expr)) {
    const auto value = evaluate_operator(child, inputs, values);
    if (!value) return std::nullopt;
    in.push_back(*value);
  }
  return info(expr.as<Op>()->code).evaluate(in, expr.type());
}

std::vector<Expr> formulas(const std::array<Expr, 3>& in) {
  const auto& [a, b, c] = in;
  const bool reals = is_real(a.type());
  const std::array tests{less(a, b), unequal(b, c)};
  std::vector<Expr> result{select(tests[0], tests[1], !tests[1])};
  for (const OpInfo& row : op_table()) {
    if (row.signature == Signature::conversion) {
      for (const TypeInfo& to : type_table) {
        result.insert(result.end(), {cast(a, to.type), cast(tests[0], to.type)});
      }
    } else if (row.signature == Signature::choice) {
      result.push_back(op(row.code, {tests[0], b, c}));
    } else if (row.signature == Signature::logical) {
      result.push_back(op(row.code, {tests.begin(), tests.begin() + row.arity}));
    } else if (row.signature != (reals ? Signature::integer : Signature::real)) {
      result.push_back(op(row.code, {in.begin(), in.begin() + row.arity}));
    }
  }
  for (const OpInfo& row : op_table()) {
    if (reals || row.signature != Signature::integer || row.cost == 1) continue;
    for (const int by : {4, 7}) result.push_back(op(row.code, {a, number(by, a.type())}));
  }
  result.insert(result.end(), {equal(tests[0], tests[1]), unequal(tests[0], tests[1])});
  // Each constant is spelled, and spread over the lanes.
  for (const Value& value : awkward_values(a.type())) {
    result.push_back(select(tests[0], constant(value), a));
  }
  return result;
}

void put(State& state, const Symbol& buffer, int offset, const Value& value) {
  with_element(value.type, [&]<class T>(T /*zero*/) {
    state.data<T>(buffer.name())[offset] =
        is_real(value.type) ? static_cast<T>(value.real) : static_cast<T>(value.integer);
  });
}

}  // namespace

OperatorTrial operator_trial(Type type) {
  constexpr int cases = 176;
  const Symbol source("in", type);
  const auto inputs = [&](int row, const Symbol& i) {
    return std::array{load(source, {row, 0, i}), load(source, {row, 1, i}),
                      load(source, {row, 2, i})};
  };
  const int rows = static_cast<int>(formulas(inputs(0, Symbol("i", Type::i64))).size());
  Program program{.buffers = {{source, {rows, 3, cases}}}, .stage = Stage::loop};
  for (int row = 0; row < rows; ++row) {
    const Symbol i("i", Type::i64);
    Expr value = formulas(inputs(row, i))[row];
    const Symbol target(fmt::format("out{}", row), value.type());
    program.buffers.push_back({target, {cases}});
    program.body.emplace_back(For{{i, 0, cases}, {Store{target, {i}, value}}});
  }

  // Cases without a value have operands of 1.
  State start(program, {});
  const std::vector<Value> values = awkward_values(type);
  const int count = static_cast<int>(values.size());
  for (int row = 0; row < rows; ++row) {
    const For& loop = *program.body[row].as<For>();
    for (int k = 0; k < cases; ++k) {
      std::array operands{values[k / count % count], values[k % count],
                          values[(k + k / count) % count]};
      if (!evaluate_operator(loop.body[0].as<Store>()->value, inputs(row, loop.range.var),
                             operands)) {
        operands.fill(values[2]);
      }
      for (int i = 0; i < 3; ++i) put(start, source, (row * 3 + i) * cases + k, operands[i]);
    }
  }
  return {program, start};
}

void forgive_last_bits(State& got, const State& expected, const Symbol& buffer, int ulps) {
  std::vector<double> values = got.values(buffer.name());
  const std::vector<double> wanted = expected.values(buffer.name());
  const double ulp = buffer.type() == Type::f32 ? 0x1p-23 : 0x1p-52;
  const double least_normal = buffer.type() == Type::f32 ? 0x1p-126 : 0x1p-1022;
  const double largest = buffer.type() == Type::f32 ? std::numeric_limits<float>::max()
                                                    : std::numeric_limits<double>::max();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double size = wanted[i] == 0 ? 0 : std::max(std::abs(wanted[i]), least_normal);
    // Infinity is one step beyond the largest number, as for CUDA's hypot of that and 1.
    const double value = std::clamp(values[i], -largest, largest);
    if (std::abs(value - wanted[i]) < ulps * ulp * size) values[i] = wanted[i];
  }
  got.assign(buffer.name(), values);
}

}  // namespace outboard::test
