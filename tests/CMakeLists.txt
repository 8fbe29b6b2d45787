FetchContent_Declare(GTest URL https://github.com/google/googletest/archive/refs/tags/release-1.12.1.tar.gz
                     DOWNLOAD_EXTRACT_TIMESTAMP ON FIND_PACKAGE_ARGS CONFIG)
set(INSTALL_GTEST OFF)
FetchContent_MakeAvailable(GTest)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/slow/")
add_executable(plait_tests ${sources})
target_include_directories(plait_tests PRIVATE . "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(plait_tests PRIVATE plait::plait plait_dlpack plait_protozero
                      GTest::gtest_main Threads::Threads)
# The tests spend their time in the library, and compile much faster this way.
target_compile_options(plait_tests PRIVATE -O0)

if(plait_cuda_version)
  add_library(stand_in_cuda SHARED devices/stand_in/libcuda.cpp)
  target_link_libraries(stand_in_cuda PRIVATE plait_cuda)
  set_target_properties(stand_in_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/stand_in")
endif()
