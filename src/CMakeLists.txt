file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
if(NOT PLAIT_WITH_FILES)
  list(FILTER sources EXCLUDE REGEX "/src/io/[^/]*$")
endif()
if(NOT plait_cuda_version)
  list(FILTER sources EXCLUDE REGEX "/gpu/cuda/[^/]*$")
endif()
if(NOT PLAIT_CUBLAS_INCLUDE_DIR)
  list(FILTER sources EXCLUDE REGEX "/gpu/cuda/cublas.cpp$")
endif()
if(NOT PLAIT_CUDNN_INCLUDE_DIR)
  list(FILTER sources EXCLUDE REGEX "/gpu/cuda/cudnn.cpp$")
endif()

add_library(plait SHARED ${sources})
add_library(plait::plait ALIAS plait)
target_compile_features(plait PUBLIC cxx_std_23)
target_include_directories(plait PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_link_libraries(plait PRIVATE fmt::fmt Threads::Threads plait_highway plait_dlpack
                      plait_json plait_protozero plait_opencl plait_cuda ${CMAKE_DL_LIBS})
if(PLAIT_WITH_FILES)
  target_link_libraries(plait PRIVATE PkgConfig::plait_codecs)
  target_compile_definitions(plait PRIVATE PLAIT_WITH_FILES)
endif()
set_source_files_properties(base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS PLAIT_VERSION="${PROJECT_VERSION}")

# Eigen is slow to compile, so only one folder may see it.
file(GLOB solvers CONFIGURE_DEPENDS backend/cpu/linalg/*.cpp)
get_target_property(eigen_headers plait_eigen INTERFACE_INCLUDE_DIRECTORIES)
set_source_files_properties(${solvers} PROPERTIES COMPILE_OPTIONS "-isystem${eigen_headers}")

# Most files spend their time on the same few templates, so they are compiled in batches.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cpp)
set_source_files_properties(${kernels} ${solvers} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# These see the CUDA runtime's headers, which declare many common names.
set_source_files_properties(backend/gpu/cuda/cublas.cpp backend/gpu/cuda/cudnn.cpp PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON)

# GCC interleaves the steps of an unrolled loop only if it is asked to.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(kernels/functions.cpp kernels/fusions.cpp PROPERTIES
                              COMPILE_OPTIONS "-fschedule-insns")
  # What it would keep in registers around a product's inner loop pushes the loop's own values out.
  set_source_files_properties(kernels/product.cpp kernels/word_product.cpp PROPERTIES
                              COMPILE_OPTIONS "-fno-move-loop-invariants")
endif()

# Its results must not depend on whether the processor has a fused multiply and add.
set_source_files_properties(kernels/requantize.cpp PROPERTIES COMPILE_OPTIONS "-ffp-contract=off")

# Kernels read memory by its width, whatever type it was written as.
target_compile_options(plait PRIVATE -fno-strict-aliasing -fno-semantic-interposition -fno-math-errno)
set_target_properties(plait PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
if(LINUX)
  # The pool's threads outlive a dlclose, so the library must too.
  target_link_options(plait PRIVATE -Wl,-z,nodelete -Wl,-Bsymbolic-functions)
endif()
if(NOT SKBUILD)
  set_target_properties(plait PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
