# Finds each dependency where it is installed, and otherwise fetches a pinned release.
include(FetchContent)

# Where tools/setup puts what the system's packages lack.
if(DEFINED ENV{PLAIT_HOME})
  set(plait_prefix "$ENV{PLAIT_HOME}/prefix")
else()
  set(plait_prefix "$ENV{HOME}/.cache/plait/prefix")
endif()

# Defines the target plait_<name>, for a library of which Plait uses only the headers. Further
# arguments go to find_path.
function(plait_header_library name header repository tag folder)
  find_path(PLAIT_${name}_INCLUDE_DIR ${header} HINTS "${plait_prefix}/include" ${ARGN})
  set(include_dir "${PLAIT_${name}_INCLUDE_DIR}")
  if(NOT include_dir)
    FetchContent_Declare(${name} URL https://github.com/${repository}/archive/refs/tags/${tag}.tar.gz
                         SOURCE_SUBDIR headers-only DOWNLOAD_EXTRACT_TIMESTAMP ON)
    FetchContent_MakeAvailable(${name})
    set(include_dir "${${name}_SOURCE_DIR}/${folder}")
  endif()
  add_library(plait_${name} INTERFACE)
  target_include_directories(plait_${name} SYSTEM INTERFACE "${include_dir}")
endfunction()

# This header is new in Highway 1.4, so an older installation is passed over.
plait_header_library(highway hwy/contrib/math/fast_math-inl.h google/highway 1.4.0 .)
plait_header_library(dlpack dlpack/dlpack.h dmlc/dlpack v1.3 include)
plait_header_library(protozero protozero/pbf_reader.hpp mapbox/protozero v1.7.1 include)
plait_header_library(eigen Eigen/Eigenvalues eigen-mirror/eigen 3.4.0 . PATH_SUFFIXES eigen3)
plait_header_library(opencl CL/cl.h KhronosGroup/OpenCL-Headers v2023.12.14 .)
plait_header_library(json nlohmann/json.hpp nlohmann/json v3.11.2 single_include)
if(PLAIT_BUILD_COMMAND)
  plait_header_library(cli11 CLI/CLI.hpp CLIUtils/CLI11 v2.1.2 include)
endif()

# The CUDA driver needs only two of the toolkit's headers, which cannot be fetched. Without them it
# is left out.
find_path(PLAIT_cuda_INCLUDE_DIR nvrtc.h PATH_SUFFIXES include
          HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH /usr/local/cuda
                "${plait_prefix}/../cuda/targets/${CMAKE_SYSTEM_PROCESSOR}-linux")
add_library(plait_cuda INTERFACE)
if(PLAIT_cuda_INCLUDE_DIR)
  file(STRINGS "${PLAIT_cuda_INCLUDE_DIR}/cuda.h" plait_cuda_version
       REGEX "^#define CUDA_VERSION 1[3-9]")
endif()
if(plait_cuda_version)
  target_include_directories(plait_cuda SYSTEM INTERFACE "${PLAIT_cuda_INCLUDE_DIR}")
  target_compile_definitions(plait_cuda INTERFACE PLAIT_WITH_CUDA)
  # Likewise cuBLASLt and cuDNN, each of which is optional.
  foreach(library IN ITEMS "CUBLAS;cublasLt.h" "CUDNN;cudnn.h")
    list(POP_FRONT library name header)
    find_path(PLAIT_${name}_INCLUDE_DIR ${header} PATH_SUFFIXES include
              HINTS "${PLAIT_cuda_INCLUDE_DIR}" "${plait_prefix}/../cuda")
    if(PLAIT_${name}_INCLUDE_DIR)
      target_include_directories(plait_cuda SYSTEM INTERFACE "${PLAIT_${name}_INCLUDE_DIR}")
      target_compile_definitions(plait_cuda INTERFACE PLAIT_WITH_${name})
    endif()
  endforeach()
else()
  message(STATUS "Plait is built without CUDA, since the headers of CUDA 13 were not found")
endif()

# Headers with no library beside them, as `tools/gpu-check` brings, do as well.
find_package(fmt 9 QUIET)
find_path(PLAIT_fmt_INCLUDE_DIR fmt/format-inl.h)
if(NOT TARGET fmt::fmt AND PLAIT_fmt_INCLUDE_DIR)
  add_library(fmt::fmt INTERFACE IMPORTED GLOBAL)
  target_include_directories(fmt::fmt INTERFACE "${PLAIT_fmt_INCLUDE_DIR}")
  target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
elseif(NOT TARGET fmt::fmt)
  FetchContent_Declare(fmt URL https://github.com/fmtlib/fmt/archive/refs/tags/9.1.0.tar.gz
                       DOWNLOAD_EXTRACT_TIMESTAMP ON)
  FetchContent_MakeAvailable(fmt)
endif()

find_package(Threads REQUIRED)

# What reads untrusted files and patterns comes from the system, which keeps it patched.
if(PLAIT_WITH_FILES)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(plait_codecs REQUIRED IMPORTED_TARGET libzip libpng libturbojpeg libexif re2)
endif()
