find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
if(NOT PLAIT_WITH_FILES)
  list(FILTER sources EXCLUDE REGEX "/files.cpp$")
endif()
nanobind_add_module(_plait NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_plait PRIVATE plait::plait plait_dlpack)
target_compile_definitions(_plait PRIVATE $<$<BOOL:${PLAIT_WITH_FILES}>:PLAIT_WITH_FILES>)

if(SKBUILD)
  # The wheel holds the library, the module and the command side by side.
  set_target_properties(_plait plait_command PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS plait _plait plait_command DESTINATION plait)
else()
  # An importable package in the build folder, for the tests.
  set(package "${CMAKE_CURRENT_BINARY_DIR}/plait")
  set_target_properties(_plait PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/plait" plait/*.py
       plait/*.pyi plait/py.typed)
  foreach(module ${modules})
    configure_file(plait/${module} "${package}/${module}" COPYONLY)
  endforeach()
endif()
