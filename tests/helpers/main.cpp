#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // Tests neither depend on the user's settings nor fill the user's kernel cache.
  setenv("OUTBOARD_CACHE_DIR", OUTBOARD_BINARY_DIR "/kernel-cache", 1);
  unsetenv("OUTBOARD_DEVICE");
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
