#include "runtime/kernel_cache.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <latch>
#include <thread>

#include "helpers/surroundings.hpp"
#include "outboard/runtime.hpp"
#include "runtime/disk_cache.hpp"
#include "support/hash.hpp"

namespace outboard::runtime {
namespace {

namespace fs = std::filesystem;
using test::Child;
using test::ScopedVariable;
using testing::HasSubstr;

std::string source(int number) { return fmt::format("int answer(void) {{ return {}; }}", number); }

int answer(const std::shared_ptr<const cpu::Module>& module) {
  return reinterpret_cast<int (*)()>(module->symbol("answer"))();
}

std::shared_ptr<const cpu::Module> kernel(int number) {
  return load_or_compile(std::to_string(number), [&] { return source(number); });
}

/// Gets a kernel, checks that it works, and tells how many compilations that took.
std::int64_t compilations_for(int number) {
  const std::int64_t before = counters().compilations;
  EXPECT_EQ(answer(kernel(number)), number);
  return counters().compilations - before;
}

/// The same check in another process, so that the kernel never enters this one's memory.
bool child_needs(std::int64_t compilations, int number) {
  return Child([&] { EXPECT_EQ(compilations_for(number), compilations); }).passed();
}

class KernelCache : public testing::Test {
 protected:
  [[nodiscard]] std::string file_ending(std::string_view extension) const {
    for (const auto& file : fs::directory_iterator(folder)) {
      if (file.path().extension() == extension) return file.path();
    }
    return "";
  }

  TemporaryFolder parent;
  std::string folder = parent / "new folder/cache";
  ScopedVariable variable{"OUTBOARD_CACHE_DIR", folder};
};

TEST_F(KernelCache, CompilesEachIdentityOnce) {
  EXPECT_EQ(compilations_for(1), 1);
  EXPECT_EQ(read_file(file_ending(".c")), source(1));
  EXPECT_EQ(compilations_for(2), 1);
  EXPECT_EQ(compilations_for(1), 0);
  EXPECT_EQ(kernel(1), kernel(1));
  EXPECT_EQ(cache_info().folder, folder);
  EXPECT_EQ(cache_info().entries, 2);
}

TEST_F(KernelCache, HitOnDiskNeitherGeneratesNorStartsTheCompiler) {
  const ScopedVariable compiler(
      "CC", test::write_script(parent, "cc", R"(echo run >> "$0.log"; exec cc "$@")"));
  ASSERT_TRUE(child_needs(1, 5));
  EXPECT_EQ(answer(load_or_compile("5", [] { return source(-1); })), 5);
  EXPECT_EQ(read_file(parent / "cc.log"), "run\n");
}

TEST_F(KernelCache, CompilerIsPartOfTheKey) {
  EXPECT_EQ(compilations_for(1), 1);
  const ScopedVariable compiler("CC", "cc -DOTHER");
  EXPECT_EQ(compilations_for(1), 1);
}

TEST_F(KernelCache, DamagedEntryIsRebuilt) {
  ASSERT_TRUE(child_needs(1, 3));
  const std::string path = file_ending(".so");
  const std::string whole = read_file(path).value();
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  for (const auto& damaged : {std::string(), whole.substr(0, 10), whole.substr(0, 5000), flipped}) {
    write_atomically(path, damaged);
    EXPECT_TRUE(child_needs(1, 3));
    EXPECT_TRUE(child_needs(0, 3));
  }
}

TEST_F(KernelCache, UnwritableFolderCostsOnlyTime) {
  write_atomically(parent / "new folder", "a file, which stops even root");
  EXPECT_EQ(compilations_for(1), 1);
  EXPECT_EQ(compilations_for(2), 1);
  EXPECT_EQ(compilations_for(1), 0);
  EXPECT_EQ(cache_info().entries, 0);
}

TEST_F(KernelCache, FailureIsNotRememberedAndPointsToTheSource) {
  const auto broken = [] { load_or_compile("4", [] { return "nonsense"; }); };
  const std::string message = test::message_of(Error::Kind::internal, broken);
  EXPECT_THAT(message, HasSubstr(file_ending(".c") + ":1"));
  EXPECT_EQ(cache_info().entries, 0);
  EXPECT_EQ(compilations_for(4), 1);
}

TEST_F(KernelCache, ThreadsShareOneCompilation) {
  const std::int64_t before = counters().compilations;
  std::vector<std::jthread> threads(6);
  for (int i = 0; i < std::ssize(threads); ++i) {
    threads[i] = std::jthread([i] { EXPECT_EQ(answer(kernel(i % 2)), i % 2); });
  }
  threads.clear();
  EXPECT_EQ(counters().compilations - before, 2);
}

TEST_F(KernelCache, ProcessesMayRaceAndClear) {
  const auto race = [] {
    for (int round = 0; round < 3; ++round) {
      EXPECT_EQ(answer(kernel(7)), 7);
      clear_cache();
    }
  };
  const std::array children{Child(race), Child(race), Child(race)};
  for (const Child& child : children) EXPECT_TRUE(child.passed());
}

TEST_F(KernelCache, ChildDoesNotWaitForItsParentsCompilation) {
  std::latch generating(1);
  std::latch child_done(1);
  const std::jthread builder([&] {
    load_or_compile("8", [&] {
      generating.count_down();
      child_done.wait();
      return source(8);
    });
  });
  generating.wait();
  EXPECT_TRUE(child_needs(1, 8));
  child_done.count_down();
}

TEST_F(KernelCache, ClearingSparesOtherFilesAndLoadedKernels) {
  const auto loaded = kernel(1);
  write_atomically(file_ending(".so") + ".tmp-123", "left by a killed process");
  const std::array others{folder + "/notes.c", folder + "/kernel-mine.so",
                          file_ending(".c") + ".edited"};
  for (const auto& other : others) write_atomically(other, "mine");
  clear_cache();
  EXPECT_EQ(cache_info().bytes, 0);
  EXPECT_THAT(std::vector<fs::path>(fs::directory_iterator(folder), fs::directory_iterator()),
              testing::UnorderedElementsAreArray(others));
  EXPECT_EQ(answer(loaded), 1);
  EXPECT_EQ(compilations_for(1), 1);
}

TEST_F(KernelCache, LogsBuildsAndHits) {
  ASSERT_TRUE(child_needs(1, 1));
  const ScopedVariable topics("OUTBOARD_LOG", "timing");
  testing::internal::CaptureStderr();
  kernel(1);
  kernel(2);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::ContainsRegex("kernel cache: loaded .*\n.*kernel cache: built "));
}

TEST(DiskCache, EvictsTheLeastRecentlyUsed) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path(), 3500);
  const std::string image(1000, 'x');
  auto time = fs::file_time_type::clock::now() - std::chrono::hours(1);
  for (const char* name : {"oldest", "older", "old"}) {
    ASSERT_TRUE(cache.store_library(digest(name), image));
    fs::last_write_time(cache.library_path(digest(name)), time += std::chrono::minutes(1));
  }
  EXPECT_EQ(cache.find(digest("oldest")), image);
  ASSERT_TRUE(cache.store_library(digest("new"), image));
  EXPECT_EQ(cache.find(digest("older")), std::nullopt);
  EXPECT_EQ(cache.info().entries, 3);
  EXPECT_LE(cache.info().bytes, 3500);
}

TEST(DiskCache, LibraryUnderAnotherKeyIsRefused) {
  const TemporaryFolder folder;
  const DiskCache cache(folder.path());
  ASSERT_TRUE(cache.store_library(digest("one"), "image"));
  fs::copy(cache.library_path(digest("one")), cache.library_path(digest("two")));
  EXPECT_EQ(cache.find(digest("two")), std::nullopt);
}

}  // namespace
}  // namespace outboard::runtime
