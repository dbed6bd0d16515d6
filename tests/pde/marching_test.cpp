// The stencils of real operators on a GPU: their values, and what CUDA's compiler makes of them.

#include "compile/gpu_pipeline.hpp"
#include "device/cuda/nvrtc.hpp"
#include "emit/gpu_abi.hpp"
#include "emit/gpu_kernels.hpp"
#include "gpu/strict/strict.hpp"
#include "helpers/gpu_program.hpp"
#include "ir/symbols.hpp"
#include "pde/trial.hpp"
#include "pde/waves.hpp"

namespace outboard::test {
namespace {

using testing::HasSubstr;

struct MarchingCase {
  const char* name;
  pde::Operator (*make)(const Survey&);
  Survey survey;
  int sweeps;  ///< In a step. Each is to be one marching kernel.
  int most_registers = 255;
};

const auto name_of = [](const auto& test) { return test.param.name; };

bool marches(const emit::KernelText& kernel) {
  return kernel.choices[0].source.find("_tile") != std::string::npos;
}

class Marching : public testing::TestWithParam<MarchingCase> {};

TEST_P(Marching, GivesTheValuesOfTheCpuWithEveryShapeOfBlock) {
  const strict::Scope scope;
  runtime::Accelerator& gpu = *runtime::select_device(scope.name(), {});
  const Trial trial(GetParam().make(GetParam().survey));
  const pde::ApplyOptions options{.time_m = 1, .time_M = 3, .dt = 1.0, .device = "cpu"};
  const Values expected = trial.applied({options});
  const ir::Program program = trial.placed(options, gpu);
  const emit::Kernels kernels(program, gpu.description());
  EXPECT_EQ(std::ranges::count_if(kernels.all(), marches), GetParam().sweeps);
  EXPECT_FALSE(ir::holds_any<ir::Copy>(program.body)) << "a part of the step is on the host";
  std::size_t shapes = 0;
  for (const emit::KernelText& kernel : kernels.all())
    shapes = std::max(shapes, marches(kernel) ? kernel.choices.size() : 0);
  for (std::size_t shape = 0; shape < shapes; ++shape) {
    const Values got = trial.offloaded(options, gpu, with_choice(program, shape));
    EXPECT_LT(relative_error(got, expected), 1e-7) << "shape " << shape;
  }
}

// No size is a multiple of a block's, and some are less than a stencil's reach.
INSTANTIATE_TEST_SUITE_P(
    , Marching,
    testing::Values(
        MarchingCase{"Acoustic", acoustic, {{21, 19, 67}, 8}, 1},
        MarchingCase{"AcousticPlane", acoustic, {{37, 261}, 8}, 1},
        MarchingCase{"ThinAcousticInPlace", acoustic, {{3, 35, 5}, 12, DType::float64, 0}, 1},
        MarchingCase{"ElasticInPlace", elastic, {{11, 17, 35}, 8, DType::float32, 0}, 2},
        MarchingCase{"Tti", tti, {{11, 17, 35}, 8}, 2}),
    name_of);

class OnCuda : public testing::TestWithParam<MarchingCase> {};

int number_before(const std::string& words, const std::string& log) {
  const std::size_t end = log.find(" " + words);
  return std::stoi(log.substr(log.rfind(' ', end - 1)));
}

TEST_P(OnCuda, NoShapeOfBlockSpills) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "There is no CUDA toolkit.";
  const Gpu gpu{
      .units = 132, .most_threads = 1024, .shared_bytes = 48 << 10, .argument_bytes = 4096};
  Survey survey = GetParam().survey;
  survey.is_filled = false;
  const emit::Kernels kernels(compile::optimize_for_gpu(program_of(GetParam().make(survey)), gpu),
                              gpu);
  EXPECT_EQ(std::ranges::count_if(kernels.all(), marches), GetParam().sweeps);
  const std::string prelude = std::string(emit::offsets::narrow) + kernels.prelude();
  for (const emit::KernelText& kernel : kernels.all()) {
    for (const auto& choice : marches(kernel) ? kernel.choices : decltype(kernel.choices)()) {
      for (const int architecture : {80, 90}) {
        SCOPED_TRACE(fmt::format("{}, {}, sm_{}", kernel.name, choice.title, architecture));
        const std::string log = cuda::compile(prelude + choice.source, architecture).log;
        EXPECT_THAT(log, HasSubstr(" 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill"));
        EXPECT_LE(number_before("registers", log), GetParam().most_registers);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    , OnCuda,
    testing::Values(MarchingCase{"Acoustic", acoustic, {{512, 512, 512}, 8}, 1, 64},
                    MarchingCase{"AcousticPlane", acoustic, {{1681, 481}, 8}, 1, 64},
                    MarchingCase{"Elastic", elastic, {{240, 256, 272}, 8}, 2},
                    MarchingCase{"Tti", tti, {{240, 256, 272}, 8}, 2}),
    name_of);

}  // namespace
}  // namespace outboard::test
