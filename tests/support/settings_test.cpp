#include "support/settings.hpp"

#include <gtest/gtest.h>

#include <filesystem>

#include "helpers/surroundings.hpp"
#include "support/log.hpp"

namespace outboard {
namespace {

using test::ScopedVariable;

TEST(Settings, CacheFolderPrefersOurVariableThenXdgThenHome) {
  const ScopedVariable ours("OUTBOARD_CACHE_DIR", "/ours");
  const ScopedVariable xdg("XDG_CACHE_HOME", "/xdg");
  const ScopedVariable home("HOME", "/home/ada");
  EXPECT_EQ(cache_folder(), "/ours");
  const ScopedVariable empty("OUTBOARD_CACHE_DIR", "");
  EXPECT_EQ(cache_folder(), "/xdg/outboard");
  const ScopedVariable relative("XDG_CACHE_HOME", "xdg");
  EXPECT_EQ(cache_folder(), "/home/ada/.cache/outboard");
}

TEST(Settings, RelativeCacheFolderBecomesAbsolute) {
  const ScopedVariable ours("OUTBOARD_CACHE_DIR", "kernels");
  EXPECT_EQ(cache_folder(), std::filesystem::current_path() / "kernels");
}

TEST(Log, WritesOnlyTheTopicsNamed) {
  const ScopedVariable topics("OUTBOARD_LOG", "timing, placement,passes2");
  testing::internal::CaptureStderr();
  log(LogTopic::placement, "one");
  log(LogTopic::passes, "two");
  log(LogTopic::timing, "100% {three}");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "outboard: one\noutboard: 100% {three}\n");
}

TEST(Log, IsOffByDefault) {
  const ScopedVariable topics("OUTBOARD_LOG", std::nullopt);
  EXPECT_FALSE(logging(LogTopic::timing));
}

}  // namespace
}  // namespace outboard
