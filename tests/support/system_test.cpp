#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <latch>
#include <thread>

#include "helpers/surroundings.hpp"
#include "support/files.hpp"
#include "support/lock.hpp"
#include "support/process.hpp"
#include "support/version.hpp"

namespace outboard {
namespace {

namespace fs = std::filesystem;
using test::message_of;
using test::ScopedVariable;
using testing::HasSubstr;

std::ptrdiff_t files_in(const TemporaryFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator());
}

TEST(Files, WritingReplacesTheFileAndLeavesNothingElse) {
  const TemporaryFolder folder;
  EXPECT_EQ(read_file(folder / "file"), std::nullopt);
  const std::string zeros(100'000, '\0');
  write_atomically(folder / "file", "old");
  write_atomically(folder / "file", zeros);
  EXPECT_EQ(read_file(folder / "file"), zeros);
  EXPECT_EQ(files_in(folder), 1);
}

TEST(Files, FailedWriteNamesTheCauseAndRemovesItsDraft) {
  const TemporaryFolder folder;
  fs::create_directory(folder / "taken");
  EXPECT_THAT(message_of(Error::Kind::environment, [&] { write_atomically(folder / "taken", ""); }),
              HasSubstr("taken\": Is a directory"));
  EXPECT_EQ(files_in(folder), 1);
  EXPECT_EQ(read_file(folder / "taken"), std::nullopt);
}

TEST(Files, ReaderNeverSeesPartOfAWrite) {
  const TemporaryFolder folder;
  const std::string first(200'000, 'a');
  const std::string second(100'000, 'b');
  write_atomically(folder / "file", first);
  const std::jthread writer([&] {
    for (int i = 0; i < 20; ++i) write_atomically(folder / "file", i % 2 == 0 ? second : first);
  });
  for (int i = 0; i < 200; ++i) {
    const auto seen = read_file(folder / "file");
    ASSERT_TRUE(seen == first || seen == second);
  }
}

TEST(Files, PrivateFolderIsClosedToOthers) {
  const TemporaryFolder folder;
  make_private_folder(folder / "a/b/");
  make_private_folder(folder / "a/b");
  EXPECT_EQ(fs::status(folder / "a/b").permissions(), fs::perms::owner_all);
}

TEST(Files, TemporaryFolderFollowsTmpdirAndGoesWithItsContents) {
  const TemporaryFolder parent;
  const ScopedVariable tmpdir("TMPDIR", parent.path());
  {
    const TemporaryFolder folder;
    write_atomically(folder / "file", "text");
    EXPECT_EQ(files_in(parent), 1);
  }
  EXPECT_EQ(files_in(parent), 0);
}

TEST(Process, ArgumentsReachTheProgramUntouched) {
  const auto result = run_process({"printf", "[%s]", "a b", "$HOME; *", ""});
  EXPECT_TRUE(result.succeeded());
  EXPECT_EQ(result.output, "[a b][$HOME; *][]");
}

TEST(Process, ReportsOutputsStatusAndSignal) {
  const auto failed = run_process({"sh", "-c", "cat; echo out; echo error >&2; exit 3"});
  EXPECT_EQ(failed.exit_status, 3);
  EXPECT_EQ(failed.output, "out\nerror\n");
  const auto stopped = run_process({"sh", "-c", "kill -TERM $$"});
  EXPECT_EQ(stopped.signal, SIGTERM);
  EXPECT_FALSE(stopped.succeeded());
}

TEST(Process, VariablesReplaceOnlyTheirNamesakes) {
  const ScopedVariable replaced("COLOUR", "red");
  const ScopedVariable kept("COLOURS", "many");
  EXPECT_EQ(run_process({"printenv", "COLOUR", "COLOURS"}, {"COLOUR=blue"}).output, "blue\nmany\n");
}

TEST(Process, ThreadsGetTheirOwnChildrensOutput) {
  std::vector<std::jthread> threads(4);
  for (std::size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::jthread([size = 100'000 + i] {
      EXPECT_EQ(run_process({"head", "-c", std::to_string(size), "/dev/zero"}).output.size(), size);
    });
  }
}

TEST(Process, MissingProgramIsAnError) {
  EXPECT_THAT(message_of(Error::Kind::environment, [] { run_process({"/no/such/program"}); }),
              HasSubstr("cannot start \"/no/such/program\""));
}

TEST(Process, SearchSkipsWhatCannotRun) {
  const TemporaryFolder first;
  const TemporaryFolder second;
  write_atomically(first / "tool", "");
  fs::create_directory(first / "folder");
  const auto tool = test::write_script(second, "tool", "");
  const ScopedVariable path("PATH", first.path() + ":" + second.path());
  EXPECT_EQ(find_program("tool"), tool);
  EXPECT_EQ(find_program(tool), tool);
  EXPECT_EQ(find_program("folder"), std::nullopt);
}

TEST(Lock, ForkWaitsUntilTheTablesAreWhole) {
  bool whole = false;
  std::latch locked(1);
  const std::jthread writer([&] {
    const auto lock = lock_tables();
    locked.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    whole = true;
  });
  locked.wait();
  const test::Child child([&] {
    const auto outer = lock_tables();
    const auto inner = lock_tables();
    EXPECT_TRUE(whole);
  });
  EXPECT_TRUE(child.passed());
}

TEST(Version, BuildIdIsTheLinkersHash) {
  const auto library = read_file(OUTBOARD_BINARY_DIR "/lib/liboutboard.so");
  ASSERT_TRUE(library);
  EXPECT_EQ(build_id().size(), 20U);
  EXPECT_NE(library->find(std::string("GNU\0", 4) + build_id()), std::string::npos);
}

}  // namespace
}  // namespace outboard
