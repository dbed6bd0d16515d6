#include "ir/interpreter.hpp"

#include "helpers/program.hpp"
#include "helpers/surroundings.hpp"

namespace outboard::ir {
namespace {

using namespace test;
using testing::ElementsAre;
using testing::HasSubstr;

/// What `a` holds afterwards, having started as 1, 2, 3, 4.
std::vector<double> run(const std::string& body, const std::string& layout = "") {
  const Program program = well_formed(fmt::format(
      "program array ieee scalar n: i64 buffer a: i64[4] {} do {{ {} }}", layout, body));
  State state(program, {4});
  state.assign("a", {1, 2, 3, 4});
  return interpreted(program, state).values("a");
}

std::string fault(const std::string& body, const std::string& layout = "") {
  return message_of(Error::Kind::internal, [&] { run(body, layout); });
}

TEST(Interpreter, AMapReadsTheOldStateAndALoopTheNew) {
  EXPECT_THAT(run("map (i in 1..n) a[i] = a[i - 1]"), ElementsAre(1, 1, 2, 3));
  EXPECT_THAT(run("for i in 1..n { a[i] = a[i - 1] }"), ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(run("map (i in 0..n) a[i] add= 10 * a[3 - i]"), ElementsAre(41, 32, 23, 14));
  EXPECT_THAT(run("map (i in 0..3) a[a[i]] = 0"), ElementsAre(1, 0, 0, 0));
}

TEST(Interpreter, AMapStoresInOrder) {
  EXPECT_THAT(run("map (i in 0..2, j in 0..2) a[i + j] = 10 * i + j"), ElementsAre(0, 10, 11, 4));
  EXPECT_THAT(run("map (i in 0..n) a[0] add= a[i]"), ElementsAre(11, 2, 3, 4));
}

TEST(Interpreter, RunsControlFlow) {
  EXPECT_THAT(run("for i in 0..a[2] step 2 { a[2] = 0 a[0] add= 10 }"), ElementsAre(21, 2, 0, 4));
  EXPECT_THAT(run("while a[0] < 20 { a[0] mul= 3 }"), ElementsAre(27, 2, 3, 4));
  EXPECT_THAT(run("let x = a[0] a[0] = 9 if x == 1 { a[1] = x } else { a[2] = x }"),
              ElementsAre(9, 1, 3, 4));
  EXPECT_THAT(run("alloc b: i64[4] strides(3) copy b, a fill a, a[1] + 5 a[0] = b[3]"),
              ElementsAre(4, 7, 7, 7));
  EXPECT_THAT(run("async 0 { a[0] = 5 } wait 0 prefetch a[99]"), ElementsAre(5, 2, 3, 4));
}

TEST(Interpreter, ReducesFromTheIdentity) {
  EXPECT_THAT(run("map (i in 0..n) a[i] = reduce(mul, k in 0..i, a[k] + 1)"),
              ElementsAre(1, 2, 6, 24));
  EXPECT_THAT(run("a[0] = reduce(max, k in a[0]..a[2], neg(a[k]))"), ElementsAre(-2, 2, 3, 4));
}

TEST(Interpreter, SortsIntoBinsStably) {
  const std::string sort = R"(alloc keys: i64[4] alloc starts: i64[4] alloc order: i64[4]
    map (i in 0..4) keys[i] = floor_mod(a[i], 2) * 2 call sort_into_bins(keys, starts, order))";
  EXPECT_THAT(run(sort + "(4, 3) copy a, order"), ElementsAre(1, 3, 0, 2));
  EXPECT_THAT(run(sort + "(4, 3) copy a, starts"), ElementsAre(0, 2, 2, 4));
  EXPECT_THAT(message_of(Error::Kind::index, [&] { run(sort + "(4, 2)"); }), HasSubstr("key 2"));
  EXPECT_THAT(fault(sort + "(4, 4)"), HasSubstr("starts[4] is out of bounds"));
}

TEST(Interpreter, ARingWrapsAnyLevel) {
  EXPECT_THAT(run("a[-1] = 7 a[9] = a[-8]", "ring(4)"), ElementsAre(1, 1, 3, 7));
}

TEST(Interpreter, FoldedLevelsLeaveOneSlotAlone) {
  EXPECT_THAT(run("for t in 1..13 { a[t] = t }", "ring(4) fold(1, 13)"),
              ElementsAre(1, 10, 11, 12));
  EXPECT_THAT(run("for t in 1..17 { a[t] = t }", "ring(4) fold(1, 13)"),
              ElementsAre(16, 13, 14, 15));
}

TEST(Interpreter, AHaloCanBeReadButNotWritten) {
  const std::string halo = "strides(1) halo(1)";
  EXPECT_THAT(run("map (i in 0..n) a[i] = a[i - 1] + a[i + 1]", halo), ElementsAre(2, 4, 6, 3));
  EXPECT_THAT(fault("a[0] = a[-2]", halo), HasSubstr("a[-2] is out of bounds"));
  EXPECT_THAT(fault("a[4] = 0", halo), HasSubstr("a[4] is out of bounds"));
}

TEST(Interpreter, ReportsWhatWouldBeUndefined) {
  const std::pair<const char*, const char*> cases[]{
      {"a[0] = a[n]", "a[4] is out of bounds: axis 0 has 4 elements"},
      {"alloc b: i64[2, 2] b[0, 2] = 0", "b[0, 2] is out of bounds: axis 1"},
      {"a[0] = select(true, 0, a[-1])", "a[-1] is out of bounds"},
      {"alloc b: i64[2] b[0] = 1 a[0] = b[1]", "b[1] is read before it is written"},
      {"alloc b: i64[] b[] add= 1", "b[] is read before it is written"},
      {"for i in 0..2 { alloc b: i64[] if i == 0 { b[] = 1 } a[i] = b[] }", "read before"},
      {"alloc b: i64[1] resizable b[0] = 1 resize b, 2 a[0] = b[0]", "read before"},
      {"alloc b: i64[3] resizable resize b, 2 b[2] = 1", "b[2] is out of bounds"},
      {"for i in 0..3 vector 2 { a[i] = 0 }", "vector loop i ends within a vector"},
  };
  for (const auto& [body, message] : cases) EXPECT_THAT(fault(body), HasSubstr(message));
  EXPECT_THAT(fault("", "assume n < 4"), HasSubstr("the assumption n < 4 is false"));
}

TEST(Interpreter, AFailedCheckIsTheUsersError) {
  EXPECT_EQ(message_of(Error::Kind::value, [] { run(R"(check n < 2, "{} and {}", n, a[1])"); }),
            "4 and 2");
}

TEST(Interpreter, ReportsRaces) {
  EXPECT_THAT(fault("for i in 1..n parallel { a[i] = a[i - 1] }"),
              HasSubstr("iterations 1 and 2 of loop i race on a[1]"));
  EXPECT_THAT(fault("for i in 0..3 threaded { a[i] = a[i + 1] }"), HasSubstr("race on a[1]"));
  EXPECT_THAT(fault("for i in 0..2 parallel { for j in 0..2 parallel { a[j] = i } }"),
              HasSubstr("of loop i race on a[0]"));
  EXPECT_THAT(fault("for i in 0..5 parallel { a[i] = 0 }", "ring(4)"), HasSubstr("0 and 4"));
  EXPECT_THAT(run("for i in 1..n threaded { alloc b: i64[] b[] = a[0] a[i] add= b[] }"),
              ElementsAre(1, 3, 4, 5));
}

TEST(Interpreter, SignalsAndAwaitsOrderAPipeline) {
  const auto pipeline = [](const char* body) {
    return fmt::format("for i in 0..n pipelined {{ {} }}", body);
  };
  EXPECT_THAT(run(pipeline("if 0 < i { await i - 1, 1 } a[0] mul= 2 signal 1")),
              ElementsAre(16, 2, 3, 4));
  // Order passes through an iteration that touches nothing, and the end is every stage.
  EXPECT_THAT(run(pipeline("if 0 < i { await i - 1, 9 } if i == 0 || i == 3 { a[0] mul= 2 }")),
              ElementsAre(4, 2, 3, 4));
  for (const char* body : {"a[0] mul= 2 signal 1", "if 0 < i { await i - 1, 1 } signal 1 a[0] = i",
                           "a[0] = i if 0 < i { await i - 1, 1 } signal 1",
                           "if 0 < i { await i - 1, 1 } signal 1 a[0] = i signal 2",
                           "if 0 < i { await 0, 1 } a[0] = i signal 1"}) {
    EXPECT_THAT(fault(pipeline(body)), HasSubstr("race on a[0]")) << body;
  }
  for (const char* body : {"await i, 1", "await i + 1, 1", "await i - 1, 1"}) {
    EXPECT_THAT(fault(pipeline(body)), HasSubstr("not an earlier one")) << body;
  }
}

}  // namespace
}  // namespace outboard::ir
