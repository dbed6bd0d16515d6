#include "device/cpu/host.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <omp.h>
#include <sched.h>
#include <sys/resource.h>

#include <filesystem>

#include "device/cpu/limits.hpp"
#include "device/cpu/topology.hpp"
#include "helpers/surroundings.hpp"
#include "support/process.hpp"

namespace outboard::cpu {
namespace {

using test::ScopedVariable;

Machine topology() {
  Machine machine;
  examine_topology(machine);
  return machine;
}

int threads_in_region(int requested) {
  int threads = 0;
#pragma omp parallel num_threads(requested) reduction(+ : threads)
  ++threads;
  return threads;
}

TEST(Host, VectorUnitIsTheOneThatTheCompilerTargets) {
  const Machine& machine = host_machine();
  if (machine.architecture != Machine::Architecture::x86_64) GTEST_SKIP() << "needs x86-64";
  const auto macros = run_process({"cc", "-march=native", "-dM", "-E", "-x", "c", "/dev/null"});
  const auto defined = [&](const char* name) {
    return macros.output.find(name) != std::string::npos;
  };
  const int narrow = defined("__AVX__") ? 32 : 16;
  EXPECT_EQ(machine.vector_bytes, defined("__AVX512F__") ? 64 : narrow);
  EXPECT_EQ(machine.vector_registers, defined("__AVX512F__") ? 32 : 16);
  EXPECT_EQ(machine.has_fma, defined("__FMA__"));
}

TEST(Host, CountsPhysicalCoresAndSharesOutTheirCaches) {
  const ScopedVariable layout(
      "HWLOC_SYNTHETIC", "l3:2(size=8000000) l2:2(size=2000000) l1d:2(size=48000) core:1 pu:2");
  const Machine machine = topology();
  EXPECT_EQ(machine.cores, 8);
  EXPECT_EQ(machine.l1_bytes, 48'000);
  EXPECT_EQ(machine.l2_bytes, 1'000'000);
  EXPECT_EQ(machine.l3_bytes, 16'000'000);
}

TEST(Host, SecondLevelMayBeTheLast) {
  const ScopedVariable layout("HWLOC_SYNTHETIC", "l2:2(size=2000000) core:4 pu:1");
  EXPECT_EQ(topology().l3_bytes, 4'000'000);
}

TEST(Host, UnknownCachesKeepTheDefaults) {
  const ScopedVariable layout("HWLOC_SYNTHETIC", "pu:4");
  const Machine machine = topology();
  EXPECT_EQ(machine.cores, omp_get_num_procs());
  EXPECT_EQ(machine.l1_bytes, Machine{}.l1_bytes);
  EXPECT_EQ(machine.l2_bytes, Machine{}.l2_bytes);
  EXPECT_EQ(machine.l3_bytes, Machine{}.l3_bytes);
}

TEST(Host, RespectsTheAffinityMask) {
  if (omp_get_num_places() > 0) GTEST_SKIP() << "OpenMP's places override the mask";
  const test::Child child([] {
    cpu_set_t only_here{};
    CPU_SET(sched_getcpu(), &only_here);
    ASSERT_EQ(sched_setaffinity(0, sizeof only_here, &only_here), 0);
    EXPECT_EQ(topology().cores, 1);
  });
  EXPECT_TRUE(child.passed());
}

TEST(HostDeathTest, BindingThreadsDoesNotHideCores) {
  // This style starts the program again, so that OpenMP sees the variable as it loads.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const ScopedVariable bind("OMP_PROC_BIND", "close");
  const auto report = [] {
    fmt::print(stderr, "<{}>", topology().cores);
    std::_Exit(0);
  };
  EXPECT_EXIT(report(), testing::ExitedWithCode(0), fmt::format("<{}>", host_machine().cores));
}

TEST(Host, ThreadCountIsTheProgramsChoiceIfItMadeOne) {
  const int before = omp_get_max_threads();
  omp_set_num_threads(before + 3);
  EXPECT_EQ(thread_count(), before + 3);
  omp_set_num_threads(before);
  EXPECT_GE(thread_count(), 1);
  EXPECT_LE(thread_count(), before);
#pragma omp parallel num_threads(2)
  EXPECT_EQ(thread_count(), 1);
}

TEST(Host, ForkedChildAndParentBothRunParallelRegions) {
  EXPECT_EQ(threads_in_region(2), 2);
  EXPECT_TRUE(test::Child([] { EXPECT_EQ(threads_in_region(2), 2); }).passed());
  EXPECT_EQ(threads_in_region(2), 2);
}

/// A machine with 1,024,000,000 bytes, half of them free.
class Limits : public testing::Test {
 protected:
  Limits() { write("proc/meminfo", "MemTotal: 1000000 kB\nMemAvailable: 500000 kB\n"); }

  void write(const std::string& name, const std::string& text) {
    make_private_folder(std::filesystem::path(root / name).parent_path());
    write_atomically(root / name, text);
  }

  TemporaryFolder root;
};

TEST_F(Limits, UnlimitedGroupChangesNothing) {
  write("proc/self/cgroup", "0::/\n");
  write("sys/fs/cgroup/memory.max", "max\n");
  write("sys/fs/cgroup/cpu.max", "max 100000\n");
  EXPECT_EQ(read_memory_limits(root.path()).total_bytes, 1'024'000'000);
  EXPECT_EQ(read_memory_limits(root.path()).available_bytes, 512'000'000);
  EXPECT_EQ(read_processor_quota(root.path()), std::nullopt);
}

TEST_F(Limits, EnclosingGroupCountsAndCachedFilesAreFree) {
  write("proc/self/cgroup", "0::/jobs/mine\n");
  write("sys/fs/cgroup/jobs/mine/memory.max", "9000\n");
  write("sys/fs/cgroup/jobs/memory.max", "5000\n");
  write("sys/fs/cgroup/jobs/memory.current", "4000\n");
  write("sys/fs/cgroup/jobs/memory.stat", "anon 3000\ninactive_file 700\nactive_file 300\n");
  write("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  EXPECT_EQ(read_memory_limits(root.path()).total_bytes, 5000);
  EXPECT_EQ(read_memory_limits(root.path()).available_bytes, 2000);
  EXPECT_EQ(read_processor_quota(root.path()), 3);
}

TEST_F(Limits, ContainerWithFirstVersionGroups) {
  write("proc/self/cgroup", "4:memory:/docker/abc\n3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", "6000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(read_memory_limits(root.path()).total_bytes, 5000);
  EXPECT_EQ(read_memory_limits(root.path()).available_bytes, 0);
  EXPECT_EQ(read_processor_quota(root.path()), 2);
}

TEST_F(Limits, AddressSpaceLimitCounts) {
  // Far above real use, which is terabytes under AddressSanitizer.
  constexpr std::int64_t limit = std::int64_t{1} << 50;
  write("proc/meminfo", fmt::format("MemTotal: {} kB\n", limit));
  write("proc/self/status", "VmPeak:\t 9 kB\nVmSize:\t 4 kB\n");
  const test::Child child([&] {
    const rlimit both{.rlim_cur = limit, .rlim_max = limit};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &both), 0);
    EXPECT_EQ(read_memory_limits(root.path()).total_bytes, limit);
    EXPECT_EQ(read_memory_limits(root.path()).available_bytes, limit - 4096);
  });
  EXPECT_TRUE(child.passed());
}

}  // namespace
}  // namespace outboard::cpu
