# The cross compiler of `tools/setup arm`, for testing the NEON kernels under emulation.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER "$ENV{PLAIT_HOME}/arm/bin/aarch64-conda-linux-gnu-gcc")
set(CMAKE_CXX_COMPILER "$ENV{PLAIT_HOME}/arm/bin/aarch64-conda-linux-gnu-g++")
set(PLAIT_ALLOW_OLDER_GCC ON CACHE BOOL "")

# The host's libraries are for another processor, but their sources and headers serve.
set(CMAKE_CXX_FLAGS_INIT "-idirafter /usr/include")
set(FETCHCONTENT_SOURCE_DIR_GTEST /usr/src/googletest CACHE PATH "")
if(NOT TARGET fmt::fmt)
  add_library(fmt::fmt INTERFACE IMPORTED)
  set_target_properties(fmt::fmt PROPERTIES INTERFACE_COMPILE_DEFINITIONS FMT_HEADER_ONLY)
endif()
