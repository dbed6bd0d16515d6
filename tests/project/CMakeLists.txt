outboard_add_tests(project deps_test.cpp layering_test.cpp)

# A library built with sanitizers links only into programs that are too.
if(NOT OUTBOARD_SANITIZE)
  add_test(NAME project.Install.ExamplesBuildAndRunAgainstTheInstalledTree
    COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/install
            -DGENERATOR=${CMAKE_GENERATOR} -DCXX=${CMAKE_CXX_COMPILER}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/install_test.cmake)
endif()
