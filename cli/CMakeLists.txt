file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(plait_command ${sources})
set_target_properties(plait_command PROPERTIES OUTPUT_NAME plait)
target_link_libraries(plait_command PRIVATE plait::plait plait_cli11 plait_json fmt::fmt)
