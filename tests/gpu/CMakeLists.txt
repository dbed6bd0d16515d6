file(GLOB sources CONFIGURE_DEPENDS strict/*.cpp)
# Every thread of every kernel passes through it, on stacks that a sanitizer does not know.
set_source_files_properties(strict/grid.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
outboard_batch(sources)
add_library(outboard_strict SHARED ${sources})
target_include_directories(outboard_strict PUBLIC ${PROJECT_SOURCE_DIR}/src ..)
target_compile_definitions(outboard_strict PRIVATE
  OUTBOARD_STRICT_DIR="${CMAKE_CURRENT_SOURCE_DIR}/strict"
  OUTBOARD_BINARY_DIR="${PROJECT_BINARY_DIR}" OUTBOARD_CXX="${CMAKE_CXX_COMPILER}")
target_link_libraries(outboard_strict PUBLIC outboard::outboard fmt::fmt PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(outboard_test_helpers PUBLIC outboard_strict)

set(cuda_roots $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
find_path(NVRTC_INCLUDE_DIR nvrtc.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_library(NVRTC_LIBRARY nvrtc HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib)
if(NVRTC_INCLUDE_DIR AND NVRTC_LIBRARY)
  add_subdirectory(cuda)
  add_subdirectory(vendors)
endif()

add_subdirectory(drivers)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
outboard_add_tests(gpu ${sources})
# Once the double is loaded, it is CUDA for the rest of the process.
outboard_add_tests(cuda_double cuda/double_test.cpp)

include(suites.cmake)
