# Built only on request, by `make bench`.

add_executable(bench_acoustic EXCLUDE_FROM_ALL acoustic.cpp)
target_link_libraries(bench_acoustic PRIVATE outboard::outboard fmt::fmt)

# The yardstick gets the flags that it was tuned with.
add_executable(bench_yardstick EXCLUDE_FROM_ALL yardstick.cpp)
target_link_libraries(bench_yardstick PRIVATE OpenMP::OpenMP_CXX)
target_compile_options(bench_yardstick PRIVATE -O3 -ffp-contract=fast
  $<IF:$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>,-march=native,-mcpu=native>)
