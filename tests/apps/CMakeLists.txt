find_package(PNG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
outboard_add_tests(apps ${sources})
target_link_libraries(apps_tests PRIVATE outboard_apps PNG::PNG)
add_dependencies(apps_tests outboard_command)
