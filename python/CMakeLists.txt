# The Python package. In a wheel, outboard/_native holds the installed library and command. The
# build tree has a package of the same shape in python/, made of links, so edits need no rebuild.

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import numpy; print(numpy.get_include())"
  OUTPUT_VARIABLE numpy_headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

set(package ${CMAKE_CURRENT_BINARY_DIR}/outboard)

# The binding only converts and forwards, so quick compilation is worth more than quick code.
add_compile_options($<$<CONFIG:Release>:-Og>)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS binding/*.cpp)
set(hot ${sources})
list(FILTER hot INCLUDE REGEX "(accelerated|array/(arguments|dispatch|numpy|plan)).cpp$")
set_source_files_properties(${hot} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
outboard_batch(sources)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN outboard ${sources})
target_compile_options(nanobind-static PRIVATE -w)
# Arrays are bound at the level of their builder, and a compiled function's call has to be quick.
target_include_directories(_core PRIVATE binding ${PROJECT_SOURCE_DIR}/src)
target_include_directories(_core SYSTEM PRIVATE ${numpy_headers})
target_link_libraries(_core PRIVATE outboard::outboard)
set_target_properties(_core PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/_native/lib)
nanobind_add_stub(python_package MODULE _core OUTPUT ${package}/_core.pyi
  PYTHON_PATH ${package} DEPENDS _core)
if(OUTBOARD_BUILD_APPS)
  add_dependencies(python_package outboard_command)
endif()

if(SKBUILD)
  install(TARGETS _core DESTINATION ${SKBUILD_PLATLIB_DIR}/outboard)
  install(FILES ${package}/_core.pyi DESTINATION ${SKBUILD_PLATLIB_DIR}/outboard)
  return()
endif()

file(GLOB stale ${package}/*.py)
file(REMOVE ${stale} ${package}/py.typed)
file(MAKE_DIRECTORY ${package}/_native)
file(GLOB entries CONFIGURE_DEPENDS outboard/*)
list(FILTER entries EXCLUDE REGEX __pycache__$)
foreach(entry IN LISTS entries)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()
foreach(folder bin lib)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/${folder} ${package}/_native/${folder} SYMBOLIC)
endforeach()
