find_package(benchmark REQUIRED)
add_executable(plait_bench calls.cpp)
target_link_libraries(plait_bench PRIVATE plait::plait benchmark::benchmark)
