find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
# scikit-build-core strips what it installs; a build in place keeps its symbols for profilers.
nanobind_add_module(_native NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_compile_definitions(_native PRIVATE SAMPAN_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE sampan)

# Hidden visibility alone would still export the standard library's template instances.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(_native PRIVATE LINKER:--gc-sections LINKER:--version-script=${exports})

if(SKBUILD)
  set(destination ${CMAKE_CURRENT_BINARY_DIR})
  install(TARGETS _native LIBRARY DESTINATION sampan)
  install(FILES ${destination}/_native.pyi DESTINATION sampan)
else()
  set(SAMPAN_PACKAGE_DIR ${PROJECT_SOURCE_DIR}/python/sampan CACHE PATH "Where the extension is built")
  set(destination ${SAMPAN_PACKAGE_DIR})
endif()
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${destination} LINK_DEPENDS ${exports})

# Not nanobind_add_stub: the core is bound on demand, so it must be asked for before the stubs are made.
set(patterns ${CMAKE_CURRENT_SOURCE_DIR}/stub.patterns)
add_custom_command(
  OUTPUT ${destination}/_native.pyi
  COMMAND ${Python_EXECUTABLE} -c "import _native, nanobind.stubgen; dir(_native); nanobind.stubgen.main()"
          --quiet --include-private --module _native --pattern-file ${patterns} --output-file _native.pyi
  WORKING_DIRECTORY ${destination}
  DEPENDS _native ${patterns}
  VERBATIM)
add_custom_target(_native_stub ALL DEPENDS ${destination}/_native.pyi)
