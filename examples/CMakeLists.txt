# Each file is a program, and a test that passes if the program exits with 0.
file(GLOB examples CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE outboard::outboard)
  add_test(NAME examples.${name} COMMAND example_${name})
  set_tests_properties(examples.${name} PROPERTIES
    ENVIRONMENT "OUTBOARD_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache;OMP_WAIT_POLICY=passive")
endforeach()
