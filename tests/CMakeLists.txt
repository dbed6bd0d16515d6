find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Tests spend longer compiling than running.
add_compile_options($<$<CONFIG:Release>:-Og>)
# Their short names at file scope are seen by the rest of their batch.
add_compile_options(-Wno-shadow)

# Parsing GoogleTest is half the cost of a small test file. This target holds the precompiled
# header that all tests reuse.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(outboard_test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_precompile_headers(outboard_test_headers PRIVATE <fmt/format.h> <gmock/gmock.h>)
target_link_libraries(outboard_test_headers PUBLIC
  GTest::gmock GTest::gtest fmt::fmt OpenMP::OpenMP_CXX)
target_compile_options(outboard_test_headers PUBLIC $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)

file(GLOB helpers CONFIGURE_DEPENDS helpers/*.cpp)
outboard_batch(helpers)
add_library(outboard_test_helpers STATIC ${helpers})
target_include_directories(outboard_test_helpers PUBLIC ${PROJECT_SOURCE_DIR}/src .)
target_compile_definitions(outboard_test_helpers PUBLIC
  OUTBOARD_SOURCE_DIR="${PROJECT_SOURCE_DIR}" OUTBOARD_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(outboard_test_helpers PUBLIC
  outboard::outboard outboard_test_headers rapidcheck)
target_precompile_headers(outboard_test_helpers REUSE_FROM outboard_test_headers)

# outboard_add_tests(NAME SOURCE...) builds the GoogleTest program NAME_tests, with its `main` from
# helpers/, and registers each of its cases as NAME.Suite.Case.
function(outboard_add_tests name)
  set(sources ${ARGN})
  outboard_batch(sources)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE outboard_test_helpers)
  target_precompile_headers(${name}_tests REUSE_FROM outboard_test_headers)
  # Cases run side by side, so idle OpenMP threads must sleep rather than spin.
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. NO_PRETTY_VALUES
    DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

# A folder either describes itself, or becomes one program.
file(GLOB described CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
file(GLOB plain CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
set(folders ${described} ${plain})
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
if(NOT OUTBOARD_BUILD_APPS)
  list(REMOVE_ITEM folders apps)
endif()
if(NOT OUTBOARD_BUILD_PYTHON)
  list(REMOVE_ITEM folders python)
endif()

foreach(folder IN LISTS folders)
  if(${folder}/CMakeLists.txt IN_LIST described)
    add_subdirectory(${folder})
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    outboard_add_tests(${folder} ${sources})
  endif()
endforeach()
