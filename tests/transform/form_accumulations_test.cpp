#include "transform/form_accumulations.hpp"

#include "helpers/program.hpp"

namespace outboard::transform {
namespace {

using namespace ir;
using namespace test;

TEST(FormAccumulations, FindsSumsAndExtremesButNotRecurrences) {
  const std::pair<const char*, const char*> cases[]{
      {"a[0] = a[0] - b[i]", " add= neg"},
      {"a[0] = b[i] * a[0]", " mul= "},
      {"a[0] = select(b[i] < c[i], a[0] + b[i], a[0])", " add= select"},
      {"a[0] = select(a[0] < sqrt(b[i]), sqrt(b[i]), a[0])", " max= "},
      {"a[0] = b[i] - a[0]", "a[0] = "},
      {"a[0] = a[0] + a[0] * b[i]", "a[0] = "},
      {"a[0] = select(a[0] < c[i], a[0] + b[i], a[0])", "a[0] = "},
      {"a[i] = a[i] + b[i]", "a[i] = "}};
  for (const auto& [store, expected] : cases) {
    const Program before = over_lists("loop", fmt::format("for i in 0..n {{ {} }}", store));
    const Program after = form_accumulations(before);
    EXPECT_EQ(occurrences(after, expected), 1) << store;
    EXPECT_TRUE(keeps_values(before, after, {9}));
  }
}

}  // namespace
}  // namespace outboard::transform
