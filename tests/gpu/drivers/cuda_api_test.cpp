#include <gmock/gmock.h>

#ifndef OUTBOARD_HAS_TOOLKIT

TEST(CudaApi, MatchesTheToolkit) { GTEST_SKIP() << "It needs the CUDA toolkit."; }

#else

#include <cuda.h>
#include <nvrtc.h>

#include <type_traits>

#include "device/cuda/api.hpp"
#include "device/cuda/nvrtc.hpp"
#include "device/cuda/nvrtc_api.hpp"
#include "helpers/surroundings.hpp"

namespace outboard::cuda {
namespace {

using test::message_of;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

/// The toolkit's type for one of ours.
template <class T>
struct Theirs : std::type_identity<T> {};
template <>
struct Theirs<Status> : std::type_identity<CUresult> {};
template <>
struct Theirs<Attribute> : std::type_identity<CUdevice_attribute> {};
template <>
struct Theirs<NvrtcStatus> : std::type_identity<nvrtcResult> {};
template <class Result, class... Parameters>
struct Theirs<Result(Parameters...)>
    : std::type_identity<typename Theirs<Result>::type(typename Theirs<Parameters>::type...)> {};

template <class Ours, class Declared>
constexpr bool matches = std::is_same_v<typename Theirs<Ours>::type, Declared>;

static_assert(!matches<Status(int), decltype(cuInit)>);
static_assert(sizeof(Status) == sizeof(CUresult) && sizeof(NvrtcStatus) == sizeof(nvrtcResult));

#define EXPANDED(name) #name

TEST(CudaApi, CallsHaveTheToolkitsTypesAndSymbols) {
  if (CUDA_VERSION < 13000) GTEST_SKIP() << "It needs the CUDA 13 toolkit.";
#define CHECK(member, name, suffix, ...)                                \
  EXPECT_TRUE((matches<Status(__VA_ARGS__), decltype(name)>)) << #name; \
  EXPECT_STREQ(#name suffix, EXPANDED(name));
  OUTBOARD_CUDA_CALLS(CHECK)
#undef CHECK
#define CHECK(member, name, ...)                                             \
  EXPECT_TRUE((matches<NvrtcStatus(__VA_ARGS__), decltype(name)>)) << #name; \
  EXPECT_STREQ(#name, EXPANDED(name));
  OUTBOARD_NVRTC_CALLS(CHECK)
#undef CHECK
  EXPECT_TRUE((matches<NvrtcErrorText, decltype(nvrtcGetErrorString)>));
}

TEST(CudaApi, ConstantsHaveTheToolkitsValues) {
#define SAME(ours, theirs) EXPECT_EQ(static_cast<int>(ours), static_cast<int>(theirs))
  SAME(Status::success, CUDA_SUCCESS);
  SAME(Status::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
  SAME(Status::stub_library, CUDA_ERROR_STUB_LIBRARY);
  SAME(Status::no_device, CUDA_ERROR_NO_DEVICE);
  SAME(Status::uncorrectable_memory, CUDA_ERROR_ECC_UNCORRECTABLE);
  SAME(Status::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS);
  SAME(Status::launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT);
  SAME(Status::assertion, CUDA_ERROR_ASSERT);
  SAME(Status::stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR);
  SAME(Status::illegal_instruction, CUDA_ERROR_ILLEGAL_INSTRUCTION);
  SAME(Status::misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS);
  SAME(Status::invalid_address_space, CUDA_ERROR_INVALID_ADDRESS_SPACE);
  SAME(Status::invalid_program_counter, CUDA_ERROR_INVALID_PC);
  SAME(Status::launch_failed, CUDA_ERROR_LAUNCH_FAILED);
  SAME(Status::client_terminated, CUDA_ERROR_MPS_CLIENT_TERMINATED);
  SAME(Status::external_device, CUDA_ERROR_EXTERNAL_DEVICE);
#if CUDA_VERSION >= 13000
  SAME(Status::contained, CUDA_ERROR_CONTAINED);
#endif
  SAME(Attribute::threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  SAME(Attribute::shared_memory_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  SAME(Attribute::multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  SAME(Attribute::capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  SAME(Attribute::capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  SAME(non_blocking_stream, CU_STREAM_NON_BLOCKING);
  SAME(portable_pin, CU_MEMHOSTREGISTER_PORTABLE);
  SAME(NvrtcStatus::success, NVRTC_SUCCESS);
#undef SAME
}

constexpr const char* one_kernel = R"(extern "C" __global__ void one(float* a) { *a = 1; })";

TEST(Nvrtc, ServesGpusThatAreNewerThanItselfAndRefusesThoseTooOld) {
  // In a child, so that the double may still put its own NVRTC into this process.
  const test::Child child([] {
    const Compiled known = compile(one_kernel, 90);
    EXPECT_THAT(known.image, StartsWith("\177ELF"));
    EXPECT_THAT(known.log, AllOf(HasSubstr("sm_90"), HasSubstr("registers")));
    EXPECT_THAT(compile(one_kernel, 990).image, HasSubstr(".entry one"));
    EXPECT_THAT(message_of(Error::Kind::environment, [] { compile(one_kernel, 35); }),
                AllOf(HasSubstr("sm_35"), HasSubstr("CUDA 12")));
  });
  EXPECT_TRUE(child.passed());
}

}  // namespace
}  // namespace outboard::cuda

#endif
