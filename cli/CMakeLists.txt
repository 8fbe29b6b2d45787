# Only main.cpp includes CLI11, which is slow to compile.
add_executable(plait_command main.cpp images.cpp inputs.cpp output_file.cpp run.cpp summary.cpp)
set_target_properties(plait_command PROPERTIES OUTPUT_NAME plait)
target_link_libraries(plait_command PRIVATE plait::plait plait_cli11 fmt::fmt)
