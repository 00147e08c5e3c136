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

nanobind_add_stub(_native_stub MODULE _native OUTPUT ${destination}/_native.pyi PYTHON_PATH ${destination}
                  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub.patterns DEPENDS _native)
