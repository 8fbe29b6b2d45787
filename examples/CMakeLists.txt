add_executable(plait_demo digits/main.cpp)
target_link_libraries(plait_demo PRIVATE plait::plait)
