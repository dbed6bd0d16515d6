#include "device/cpu/memory.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <set>

#include "device/cpu/host.hpp"
#include "helpers/surroundings.hpp"

namespace outboard::cpu {
namespace {

std::uintptr_t address(const std::shared_ptr<std::byte>& block) {
  return reinterpret_cast<std::uintptr_t>(block.get());
}

TEST(Memory, BlocksOfEverySizeAreAlignedAndZero) {
  for (const std::int64_t bytes : {0, 1, 1000, 1000, 131'071, 131'072, 2 << 20, 9'000'001}) {
    const auto block = allocate(bytes, "a test");
    ASSERT_NE(block, nullptr);
    EXPECT_EQ(address(block) % alignment_bytes, 0U) << bytes;
    EXPECT_EQ(std::count(block.get(), block.get() + bytes, std::byte{0}), bytes);
    std::fill_n(block.get(), bytes, std::byte{0xff});
  }
}

TEST(Memory, SuccessiveLargeBlocksStartInDifferentCacheSets) {
  std::set<std::uintptr_t> offsets;
  for (int i = 0; i < 8; ++i) offsets.insert(address(allocate(4 << 20, "a test")) % 4096);
  EXPECT_EQ(offsets.size(), 8U);
}

TEST(Memory, LargeBlockIsResidentAtOnceAndReturnedWhenReleased) {
  constexpr std::int64_t bytes = 5 << 20;
  auto block = allocate(bytes, "a test");
  std::byte* first_page = block.get() - address(block) % getpagesize();
  std::vector<unsigned char> resident(bytes / getpagesize());
  ASSERT_EQ(mincore(first_page, bytes, resident.data()), 0);
  EXPECT_TRUE(std::ranges::all_of(resident, [](unsigned char page) { return page % 2 == 1; }));
  block.reset();
  EXPECT_EQ(mincore(first_page, bytes, resident.data()), -1);
}

TEST(Memory, RefusesMoreThanIsFree) {
  for (const std::int64_t bytes :
       {memory_status().total_bytes + 1, std::numeric_limits<std::int64_t>::max()}) {
    EXPECT_THAT(test::message_of(Error::Kind::memory, [&] { allocate(bytes, "field \"u\""); }),
                testing::ContainsRegex("^field \"u\" needs [0-9.]+ .B of memory, but .* is free"));
  }
}

}  // namespace
}  // namespace outboard::cpu
