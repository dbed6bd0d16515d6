// Every operator, in scalar and in vector code, gives the interpreter's bits on awkward values.

#include <cmath>
#include <limits>
#include <utility>

#include "helpers/program.hpp"
#include "ir/build.hpp"
#include "ir/ops.hpp"
#include "ir/vector_loop.hpp"

namespace outboard::emit {
namespace {

using namespace ir;
using namespace test;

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

std::optional<Value> evaluate(const Expr& expr, const std::array<Expr, 3>& inputs,
                              const std::array<Value, 3>& values) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (expr == inputs[i]) return values[i];
  }
  if (const auto* number = expr.as<Const>()) return number->value;
  std::vector<Value> in;
  for (const Expr& child : children(expr)) {
    const auto value = evaluate(child, inputs, values);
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

/// Vector maths may be 4 ulp from the truth, and scalar maths 2. Zeros and infinities are exact.
void forgive_last_bits(State& got, const State& expected, const Symbol& buffer) {
  std::vector<double> values = got.values(buffer.name());
  const std::vector<double> wanted = expected.values(buffer.name());
  const double ulp = buffer.type() == Type::f32 ? 0x1p-23 : 0x1p-52;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i] - wanted[i]) < 6 * ulp * std::abs(wanted[i])) values[i] = wanted[i];
  }
  got.assign(buffer.name(), values);
}

/// The type, and the bytes in a vector or 0 for scalar code.
class Spellings : public testing::TestWithParam<std::tuple<Type, int>> {};

TEST_P(Spellings, MatchTheInterpreter) {
  const auto [type, bytes] = GetParam();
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
    For loop{{i, 0, cases}, {Store{target, {i}, value}}};
    if (bytes > 0)
      loop = {loop.range, loop.body, LoopKind::vector, 1, {std::min(16, bytes / info(type).bytes)}};
    program.body.emplace_back(loop);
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
      if (!evaluate(loop.body[0].as<Store>()->value, inputs(row, loop.range.var), operands)) {
        operands.fill(values[2]);
      }
      for (int i = 0; i < 3; ++i) put(start, source, (row * 3 + i) * cases + k, operands[i]);
    }
  }
  const State expected = interpreted(program, start);
  State got = compiled(program, start);
  for (int row = 0; row < rows && bytes > 0; ++row) {
    const Store& store = *program.body[row].as<For>()->body[0].as<Store>();
    const auto* applied = store.value.as<Op>();
    if (applied != nullptr && has_vector_maths(applied->code))
      forgive_last_bits(got, expected, store.buffer);
  }
  EXPECT_TRUE(got.matches(expected));
}

std::vector<std::tuple<Type, int>> trials() {
  std::vector<std::tuple<Type, int>> all;
  for (const TypeInfo& row : type_table) {
    if (row.type == Type::boolean) continue;
    all.insert(all.end(), {{row.type, 0}, {row.type, 64}});
    if (is_real(row.type)) all.insert(all.end(), {{row.type, 16}, {row.type, 32}});
  }
  all.insert(all.end(), {{Type::i32, 16}, {Type::i64, 32}});
  return all;
}

INSTANTIATE_TEST_SUITE_P(Emit, Spellings, testing::ValuesIn(trials()), [](const auto& test) {
  return fmt::format("{}_{}", ir::info(std::get<0>(test.param)).name, std::get<1>(test.param));
});

}  // namespace
}  // namespace outboard::emit
