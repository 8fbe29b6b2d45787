add_executable(plait_demo digits/main.cpp)
target_link_libraries(plait_demo PRIVATE plait::plait)

add_executable(plait_typed_resnet typed_resnet/main.cpp)
target_link_libraries(plait_typed_resnet PRIVATE plait::plait)

enable_language(C)
add_executable(plait_frame frame/main.c)
set_target_properties(plait_frame PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(plait_frame PRIVATE -Wpedantic)
target_link_libraries(plait_frame PRIVATE plait::plait plait_dlpack)
