#include "support/text.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace outboard {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Text, QuotingEscapesWhatCouldMisleadAReader) {
  EXPECT_EQ(in_quotes(""), R"("")");
  EXPECT_EQ(in_quotes("a\"b\\c\nd\te\x1b"), R"("a\"b\\c\nd\te\x1b")");
  EXPECT_EQ(in_quotes(std::string_view("a\0", 2)), R"("a\x00")");
  EXPECT_EQ(in_quotes("ρ"), "\"ρ\"");
}

TEST(Text, SizesHaveThreeDigitsAtMost) {
  EXPECT_EQ(format_bytes(0), "0 B");
  EXPECT_EQ(format_bytes(999), "999 B");
  EXPECT_EQ(format_bytes(1000), "1 kB");
  EXPECT_EQ(format_bytes(999'999), "1 MB");
  EXPECT_EQ(format_bytes(123'456'789), "123 MB");
  EXPECT_EQ(format_bytes(1.5e9), "1.5 GB");
  EXPECT_EQ(format_bytes(4e20), "400 EB");
}

TEST(Text, SplittingDropsEmptyPieces) {
  EXPECT_THAT(split(" a,, b ,c", ", "), ElementsAre("a", "b", "c"));
  EXPECT_THAT(split(",,", ","), IsEmpty());
  EXPECT_THAT(split("", ","), IsEmpty());
}

}  // namespace
}  // namespace outboard
