# The C++ and IR blocks of the README and the manual, as one program.
if(NOT OUTBOARD_BUILD_PYTHON)
  return()
endif()

file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
set(script ${PROJECT_SOURCE_DIR}/tests/python/manual.py)
add_custom_command(OUTPUT pages.cpp COMMAND ${Python_EXECUTABLE} ${script} pages.cpp
  DEPENDS ${script} ${PROJECT_SOURCE_DIR}/README.md ${pages})
outboard_add_tests(manual ${CMAKE_CURRENT_BINARY_DIR}/pages.cpp)
target_compile_options(manual_tests PRIVATE -Wno-unused)
