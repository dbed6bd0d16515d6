#include "ir/build.hpp"

#include "helpers/program.hpp"
#include "helpers/random_choices.hpp"
#include "ir/ops.hpp"
#include "ir/printer.hpp"
#include "ir/traverse.hpp"

namespace outboard::ir {
namespace {

const Symbol x("x", Type::i64);
const Symbol y("y", Type::i64);

TEST(Build, EqualExpressionsAreOneObject) {
  EXPECT_EQ(&(x * y).node(), &(x * y).node());
  EXPECT_FALSE(Expr(x) == Expr(x.twin()));
}

TEST(Build, KeepsAnIndexsOffsetOutermost) {
  EXPECT_EQ(print((x + 1) - 1), "x");
  EXPECT_EQ(print((x + 1) + (y - 3)), "x + y - 2");
  EXPECT_EQ(print(min(x + 1, x - 1)), "x - 1");
  EXPECT_EQ(print(less(x, x + 1) && less(x, y)), "x < y");
  EXPECT_EQ(split_offset(x * y - 4).offset, -4);
}

TEST(Build, LeavesRealsAsWritten) {
  const Symbol a("a", Type::f32);
  EXPECT_EQ(print(a * real(0, Type::f32) + (a - a)), "a * f32(0) + (a - a)");
}

std::int64_t value_at(const Expr& expr, int at_x, int at_y) {
  if (const auto value = expr.as_integer()) return *value;
  if (expr.as<Var>() != nullptr) return expr == Expr(x) ? at_x : at_y;
  std::vector<Value> in;
  for (const Expr& child : children(expr)) {
    in.push_back(Value::of_integer(value_at(child, at_x, at_y), child.type()));
  }
  return info(expr.as<Op>()->code).evaluate(in, expr.type()).value().integer;
}

Expr random_index(test::Choices& choose, int depth) {
  using enum OpCode;
  if (depth == 0) return choose.among<Expr>({x, x, y, choose.between(-2, 2), 1});
  const auto part = [&] { return random_index(choose, choose.between(0, depth - 1)); };
  if (choose.percent(75)) {
    return op(choose.among({add, add, sub, sub, mul, min, max, floor_div, floor_mod}),
              {part(), part()});
  }
  const auto test = [&] { return op(choose.among({lt, le, eq, ne}), {part(), part()}); };
  return op(select,
            {op(choose.among({logical_and, logical_or}), {test(), test()}), part(), part()});
}

TEST(Build, TidyingKeepsValues) {
  test::Choices choose(1);
  int tidied = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const Expr raw = random_index(choose, 4);
    const Expr neat = rewrite(raw, [](const Expr& node) {
      return node.as<Op>() != nullptr ? tidy(node.as<Op>()->code, children(node)) : node;
    });
    tidied += neat == raw ? 0 : 1;
    const int at_x = choose.between(-5, 5);
    const int at_y = choose.between(-5, 5);
    ASSERT_EQ(value_at(neat, at_x, at_y), value_at(raw, at_x, at_y)) << print(raw);
  }
  EXPECT_GT(tidied, 1000);
}

TEST(Build, AlignedRowsStartOnOddLines) {
  const Buffer buffer = aligned_buffer(Symbol("a", Type::f32), {2, 4, 32});
  EXPECT_TRUE(strides(buffer) == (std::vector<Expr>{5 * 48, 48, 1}));
  EXPECT_EQ(element_span(buffer).as_integer(), 5 * 48 + 3 * 48 + 32);
}

TEST(Traverse, ADuplicateCanStandBesideItsOriginal) {
  const Program once = test::well_formed(R"(program array ieee buffer a: i64[3] do {
    alloc b: i64[3] let n = a[0] map (i in 0..3) b[i] = reduce(add, k in 0..i, a[k]) + n
    for j in 0..3 { a[j] add= b[j] } })");
  Program twice = once;
  append(twice.body, duplicate(once.body));
  Program looped = once;
  looped.body = {For{{x, 0, 2}, once.body}};
  EXPECT_TRUE(test::keeps_values(looped, twice, {}));
}

}  // namespace
}  // namespace outboard::ir
