#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "helpers/surroundings.hpp"
#include "support/process.hpp"

namespace outboard {
namespace {

using test::write_script;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

/// Runs the script on a pretend system, whose only programs are those in one folder.
class Deps : public testing::Test {
 protected:
  Deps() {
    std::filesystem::create_symlink(find_program("env").value(), programs / "env");
    write_script(programs, "id", "echo $USER_ID");
    write_script(programs, "apt-get", R"(echo "apt-get $*")");
    write_script(programs, "dpkg-query", R"(shift 2; for package; do
      case " $MISSING " in *" $package "*) ;; *) printf ' installed:%s ' "$package";; esac; done)");
  }

  ProcessResult install_for_build(const std::string& missing, const std::string& user = "0") {
    return run_process({"/bin/sh", OUTBOARD_SOURCE_DIR "/scripts/deps.sh", "build"},
                       {"PATH=" + programs.path(), "MISSING=" + missing, "USER_ID=" + user});
  }

  TemporaryFolder programs;
};

TEST_F(Deps, DoesNothingWhenNothingThatItNeedsIsMissing) {
  const auto result = install_for_build("clang-tidy-19 libgtest-dev", "1000");
  EXPECT_TRUE(result.succeeded());
  EXPECT_EQ(result.output, "");
}

TEST_F(Deps, InstallsOnlyWhatIsMissing) {
  EXPECT_THAT(install_for_build("g++ libisl-dev").output,
              EndsWith("apt-get install -y -qq --no-install-recommends g++ libisl-dev\n"));
}

TEST_F(Deps, OrdinaryUserNeedsSudo) {
  const auto without = install_for_build("cmake", "1000");
  EXPECT_FALSE(without.succeeded());
  EXPECT_THAT(without.output, HasSubstr("As root, run:\n  apt-get install cmake\n"));
  write_script(programs, "sudo", R"(echo "sudo $*")");
  EXPECT_THAT(install_for_build("cmake", "1000").output,
              testing::ContainsRegex("sudo env [^ ]+ apt-get install .* cmake"));
}

TEST_F(Deps, WithoutAptListsThePackagesAndLetsTheBuildTry) {
  std::filesystem::remove(programs / "apt-get");
  const auto result = install_for_build("");
  EXPECT_TRUE(result.succeeded());
  EXPECT_THAT(result.output, AllOf(HasSubstr("libisl-dev"), Not(HasSubstr("clang-tidy"))));
}

}  // namespace
}  // namespace outboard
