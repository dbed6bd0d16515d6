find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
outboard_add_tests(pde ${sources})
target_link_libraries(pde_tests PRIVATE ZLIB::ZLIB)
