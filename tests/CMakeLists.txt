FetchContent_Declare(GTest URL https://github.com/google/googletest/archive/refs/tags/release-1.12.1.tar.gz
                     DOWNLOAD_EXTRACT_TIMESTAMP ON FIND_PACKAGE_ARGS CONFIG)
set(INSTALL_GTEST OFF)
FetchContent_MakeAvailable(GTest)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(slow|project)/")
add_executable(plait_tests ${sources})
target_include_directories(plait_tests PRIVATE . "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(plait_tests PRIVATE plait::plait plait_dlpack plait_protozero
                      GTest::gtest_main Threads::Threads)
# Other libraries' types, for the tests of exchange. OpenCV's core has no CMake file of its own.
target_link_libraries(plait_tests PRIVATE plait_eigen)
if(NOT CMAKE_CROSSCOMPILING)
  find_path(PLAIT_opencv_INCLUDE_DIR opencv2/core.hpp PATH_SUFFIXES opencv4 REQUIRED)
  find_library(PLAIT_opencv_LIBRARY opencv_core REQUIRED)
  target_include_directories(plait_tests SYSTEM PRIVATE "${PLAIT_opencv_INCLUDE_DIR}")
  target_link_libraries(plait_tests PRIVATE "${PLAIT_opencv_LIBRARY}")
  target_compile_definitions(plait_tests PRIVATE PLAIT_TEST_OPENCV)
endif()
# The tests spend their time in the library, and compile much faster this way.
target_compile_options(plait_tests PRIVATE -O0)

if(plait_cuda_version)
  function(add_stand_in name version)
    add_library(stand_in_${name} SHARED devices/stand_in/lib${name}.cpp)
    target_link_libraries(stand_in_${name} PRIVATE plait_cuda)
    set_target_properties(stand_in_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                          LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/stand_in")
  endfunction()
  add_stand_in(cuda 1)
  if(PLAIT_CUBLAS_INCLUDE_DIR AND PLAIT_CUDNN_INCLUDE_DIR)
    add_stand_in(cublasLt 13)
    add_stand_in(cudnn 9)
  endif()
endif()
