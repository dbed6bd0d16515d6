// Every operator, in scalar and in vector code, gives the interpreter's bits on awkward values.

#include "helpers/operators.hpp"
#include "helpers/program.hpp"
#include "ir/ops.hpp"
#include "ir/vector_loop.hpp"

namespace outboard::emit {
namespace {

using namespace ir;
using namespace test;

/// The type, and the bytes in a vector or 0 for scalar code.
class Spellings : public testing::TestWithParam<std::tuple<Type, int>> {};

TEST_P(Spellings, MatchTheInterpreter) {
  const auto [type, bytes] = GetParam();
  auto [program, start] = operator_trial(type);
  for (Stmt& stmt : program.body) {
    const For& loop = *stmt.as<For>();
    const ir::Lanes lanes{std::min(16, bytes / info(type).bytes)};
    if (bytes > 0) stmt = For{loop.range, loop.body, LoopKind::vector, 1, lanes};
  }
  const State expected = interpreted(program, start);
  State got = compiled(program, start);
  for (const Stmt& stmt : program.body) {
    const Store& store = *stmt.as<For>()->body[0].as<Store>();
    const auto* applied = store.value.as<Op>();
    // Vector maths may be 4 ulp from the truth, and scalar maths 2.
    if (bytes > 0 && applied != nullptr && has_vector_maths(applied->code))
      forgive_last_bits(got, expected, store.buffer, 6);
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
