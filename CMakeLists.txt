cmake_minimum_required(VERSION 3.25)
project(outboard VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A compiler and runtime for numerical programs")

option(OUTBOARD_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(OUTBOARD_BUILD_APPS "Build the outboard command" ${PROJECT_IS_TOP_LEVEL})
option(OUTBOARD_BUILD_PYTHON "Build the Python package, for Python_EXECUTABLE" OFF)
option(OUTBOARD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR lib)
endif()
include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/batches.cmake)
include(cmake/dependencies.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/pirate/preload/[^/]*$")
find_path(OPENCL_INCLUDE_DIR CL/cl.h)
if(NOT OPENCL_INCLUDE_DIR)
  message(STATUS "Building without OpenCL, whose headers are in the package opencl-c-headers")
  list(FILTER sources EXCLUDE REGEX "/src/device/opencl/[^/]*$")
  set_source_files_properties(src/device/gpu.cpp PROPERTIES COMPILE_DEFINITIONS OUTBOARD_NO_OPENCL)
endif()
include(cmake/opencl_libraries.cmake)
set_source_files_properties(src/support/version.cpp PROPERTIES
  COMPILE_DEFINITIONS OUTBOARD_VERSION="${PROJECT_VERSION}")
include(cmake/export_support.cmake)
include(cmake/mpi_plugin.cmake)
include(cmake/viewer.cmake)
outboard_batch(sources)
add_library(outboard SHARED ${sources})
add_library(outboard::outboard ALIAS outboard)
target_compile_features(outboard PUBLIC cxx_std_20)
target_include_directories(outboard
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE src)
if(OPENCL_INCLUDE_DIR)
  target_include_directories(outboard SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
endif()
# Symbols stay visible because tests call internals; calls between them are still direct.
target_compile_options(outboard PRIVATE -fno-semantic-interposition)
# The build id is part of every key in the kernel cache.
target_link_options(outboard PRIVATE LINKER:--build-id=sha1)
target_link_libraries(outboard PRIVATE PkgConfig::native fmt::fmt OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS}
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# A wheel cannot hold the links of a versioned library.
if(NOT SKBUILD)
  set_target_properties(outboard PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

include(cmake/pirate.cmake)
include(cmake/install.cmake)

if(OUTBOARD_BUILD_APPS AND EXISTS ${PROJECT_SOURCE_DIR}/apps/CMakeLists.txt)
  add_subdirectory(apps)
endif()

if(OUTBOARD_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(OUTBOARD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(bench)
endif()
