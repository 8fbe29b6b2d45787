find_package(benchmark REQUIRED)
add_executable(plait_bench calls.cpp)
target_link_libraries(plait_bench PRIVATE plait::plait benchmark::benchmark)
# As a program in CMake's Release mode is built, which matters to the loops.
target_compile_options(plait_bench PRIVATE -O3)
