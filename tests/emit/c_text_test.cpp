#include "emit/c_text.hpp"

#include <gmock/gmock.h>

#include "emit/line_breaks.hpp"

namespace outboard::emit {
namespace {

TEST(CText, OnlyParenthesesAroundTheWholeAreDropped) {
  EXPECT_EQ(bare("((a + b) * c)"), "(a + b) * c");
  for (const char* text : {"(a + b) * (c + d)", "(a + 1)[i]", "({ int a = 1; a; })", "f(a)", "a"})
    EXPECT_EQ(bare(text), text);
}

TEST(CText, ALongStatementBreaksOutsideItsBrackets) {
  const std::string first = std::string(60, 'a') + "(1, 2) +";
  const std::string second = "b(1, " + std::string(40, 'c') + ");";
  EXPECT_EQ(with_short_lines("  " + first + " " + second + "\n"),
            "  " + first + "\n      " + second + "\n");
}

TEST(CText, WhatABreakWouldChangeStaysWhole) {
  const std::string words = replaced(std::string(30, 'w'), "w", "word ");
  for (const std::string& text : {"#define A " + words + "\n", "#define A \\\n" + words + "\n",
                                  "// " + words + "\n", R"(f("\")" + words + "\");\n"})
    EXPECT_EQ(with_short_lines(text), text);
}

}  // namespace
}  // namespace outboard::emit
