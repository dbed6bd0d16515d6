#include <algorithm>
#include <array>

#include "emit/c_text.hpp"
#include "program/export/writers.hpp"

namespace outboard::program::exporting {
namespace {

constexpr std::string_view head =
    R"(# Builds lib@name@, by itself or under add_subdirectory. Link the target @name@.
cmake_minimum_required(VERSION 3.18)
project(@name@ C)

set(kernels @kernels@)
add_library(@name@ @name@.c ${kernels})
set_target_properties(@name@ PROPERTIES C_STANDARD 11 C_EXTENSIONS ON POSITION_INDEPENDENT_CODE ON)
target_include_directories(@name@ PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(@name@ PRIVATE m)

# The source has its multiply-adds written out, and its integers wrap around.
set(flags -O2)
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
  list(APPEND flags -fno-fast-math -ffp-contract=off -fno-math-errno -fwrapv -fno-strict-aliasing
       -Wno-psabi)
  if(CMAKE_CROSSCOMPILING)
    set(native "")
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(native -march=native)
  else()
    set(native -mcpu=native)
  endif()
  set(@name@_ARCH "${native}" CACHE STRING "The flags for the CPU that is to run @name@")
elseif(CMAKE_C_COMPILER_ID STREQUAL NVHPC)
  list(APPEND flags -Mnofma -Kieee)
endif()
separate_arguments(arch NATIVE_COMMAND "${@name@_ARCH}")
target_compile_options(@name@ PRIVATE "$<$<COMPILE_LANGUAGE:C>:${flags};${arch}>")

option(@name@_FORTRAN "Build the module @name@_mod, if there is a Fortran compiler" ON)
if(@name@_FORTRAN)
  include(CheckLanguage)
  check_language(Fortran)
endif()
if(@name@_FORTRAN AND CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  target_sources(@name@ PRIVATE @name@_mod.f90)
  set_target_properties(@name@ PROPERTIES Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(@name@ PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
endif()

)";

constexpr std::string_view with_openmp = R"(find_package(OpenMP REQUIRED COMPONENTS C)
target_link_libraries(@name@ PRIVATE OpenMP::OpenMP_C)
)";

constexpr std::string_view on_cpu = R"(
# The kernels are optimised already, and GCC would only undo some of that.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(${kernels} PROPERTIES
    COMPILE_OPTIONS "-O1;-fexpensive-optimizations;-fcaller-saves")
endif()
)";

constexpr std::string_view with_openacc = R"(find_package(OpenACC REQUIRED)
set(directives "${OpenACC_C_FLAGS}")
)";

constexpr std::string_view offloading =
    R"(set(@name@_OFFLOAD "" CACHE STRING "The flags that choose the device, such as -foffload=nvptx-none")
separate_arguments(directives NATIVE_COMMAND "${directives} ${@name@_OFFLOAD}")
target_compile_options(@name@ PRIVATE "$<$<COMPILE_LANGUAGE:C>:${directives}>")
target_link_options(@name@ PUBLIC ${directives})
)";

constexpr std::string_view with_cuda = R"(# CMAKE_CUDA_ARCHITECTURES chooses the devices.
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
target_sources(@name@ PRIVATE @device@)
target_compile_options(@name@ PRIVATE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--fmad=false>)
if(NOT CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES OFF)
endif()
set_target_properties(@name@ PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}"
  CUDA_RUNTIME_LIBRARY None)
target_link_libraries(@name@ PRIVATE CUDA::cudart_static stdc++)
)";

constexpr std::string_view with_hip =
    R"(set(@name@_OFFLOAD "" CACHE STRING "The flags that choose the device, such as --offload-arch=gfx90a")
separate_arguments(offload NATIVE_COMMAND "${@name@_OFFLOAD}")
find_program(HIPCC hipcc HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin REQUIRED)
find_library(HIP_LIBRARY amdhip64 HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES lib REQUIRED)
add_custom_command(OUTPUT @name@_device.o DEPENDS @device@
  COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${HIPCC} ${offload} -O2 -fPIC -ffp-contract=off
          -c ${CMAKE_CURRENT_SOURCE_DIR}/@device@ -o @name@_device.o VERBATIM)
target_sources(@name@ PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/@name@_device.o)
target_link_libraries(@name@ PRIVATE ${HIP_LIBRARY} stdc++)
)";

constexpr std::string_view with_opencl = R"(find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
target_sources(@name@ PRIVATE @device@)
target_link_libraries(@name@ PRIVATE OpenCL::OpenCL Threads::Threads)
)";

constexpr std::string_view with_blas = R"(
find_package(BLAS REQUIRED)
target_link_libraries(@name@ PRIVATE BLAS::BLAS)
)";

constexpr std::string_view with_lapack = R"(
find_package(LAPACK REQUIRED)
target_link_libraries(@name@ PRIVATE LAPACK::LAPACK)
)";

constexpr std::string_view with_fftw = R"(
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)
find_library(@fftw@_LIBRARY @fftw@ REQUIRED)
target_include_directories(@name@ PRIVATE ${FFTW_INCLUDE_DIR})
target_link_libraries(@name@ PRIVATE ${@fftw@_LIBRARY})
)";

std::string libraries_for(const std::vector<Kernel>& kernels) {
  using enum ir::Routine;
  std::string text;
  if (std::ranges::any_of(std::array{solve, cholesky, determinant, singular_values},
                          [&](ir::Routine routine) { return calls(kernels, routine); }))
    text += with_lapack;
  if (calls(kernels, gemm)) text += with_blas;
  if (calls(kernels, fft, ir::Type::f64)) text += emit::replaced(with_fftw, "@fftw@", "fftw3");
  if (calls(kernels, fft, ir::Type::f32)) text += emit::replaced(with_fftw, "@fftw@", "fftw3f");
  return text;
}

std::string part_for(Target target) {
  using Parts = std::vector<std::string_view>;
  switch (target) {
    case Target::c: return join(Parts{with_openmp, on_cpu}, "");
    case Target::openacc: return join(Parts{with_openacc, offloading}, "");
    case Target::openmp_target:
      return join(Parts{with_openmp, "set(directives \"${OpenMP_C_FLAGS}\")\n", offloading}, "");
    case Target::cuda: return std::string(with_cuda);
    case Target::hip: return std::string(with_hip);
    case Target::opencl: break;
  }
  return std::string(with_opencl);
}

}  // namespace

std::string device_file(const std::string& name, Target target) {
  return name + (target == Target::cuda  ? "_device.cu"
                 : target == Target::hip ? "_device.hip"
                                         : "_device.c");
}

std::string cmake_lists(const std::string& name, const std::vector<Kernel>& kernels,
                        Target target) {
  std::string text = std::string(head) + part_for(target) + libraries_for(kernels);
  text =
      emit::replaced(text, "@kernels@",
                     join(kernels, " ", [](const Kernel& kernel) { return kernel.name + ".c"; }));
  return emit::replaced(emit::replaced(text, "@device@", device_file(name, target)), "@name@",
                        name);
}

}  // namespace outboard::program::exporting
