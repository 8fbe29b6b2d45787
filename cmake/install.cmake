# `cmake --install` gives find_package(plait) and the target plait::plait.
include(CMakePackageConfigHelpers)

set(plait_config_dir "${CMAKE_INSTALL_LIBDIR}/cmake/plait")
install(TARGETS plait EXPORT plait INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/plait" TYPE INCLUDE)
get_target_property(dlpack_headers plait_dlpack INTERFACE_INCLUDE_DIRECTORIES)
install(FILES "${dlpack_headers}/dlpack/dlpack.h"
        DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/plait/detail")
install(EXPORT plait NAMESPACE plait:: FILE plaitConfig.cmake DESTINATION "${plait_config_dir}")
write_basic_package_version_file(plaitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/plaitConfigVersion.cmake" DESTINATION "${plait_config_dir}")

if(PLAIT_BUILD_COMMAND)
  file(RELATIVE_PATH plait_bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_target_properties(plait_command PROPERTIES INSTALL_RPATH "$ORIGIN/${plait_bin_to_lib}")
  install(TARGETS plait_command)
endif()
