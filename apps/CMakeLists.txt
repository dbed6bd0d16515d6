find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# Everything but the command line itself, so that tests can link it. It sees only the public API.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS common/*.cpp seismic/*.cpp)
outboard_batch(sources)
add_library(outboard_apps STATIC ${sources})
target_include_directories(outboard_apps PUBLIC .)
target_include_directories(outboard_apps SYSTEM PRIVATE ${SEGYIO_INCLUDE_DIR})
target_compile_options(outboard_apps PRIVATE -fopenmp-simd)
target_link_libraries(outboard_apps
  PUBLIC outboard::outboard fmt::fmt
  PRIVATE Threads::Threads PNG::PNG ZLIB::ZLIB tomlplusplus::tomlplusplus ${SEGYIO_LIBRARY}
          ${CMAKE_DL_LIBS})

add_executable(outboard_command command/main.cpp command/exec.cpp command/housekeeping.cpp
  command/tune.cpp)
set_target_properties(outboard_command PROPERTIES OUTPUT_NAME outboard)
target_link_libraries(outboard_command PRIVATE outboard_apps CLI11::CLI11 ${CMAKE_DL_LIBS})
add_dependencies(outboard_command outboard_pirate)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(command/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS outboard_command)
