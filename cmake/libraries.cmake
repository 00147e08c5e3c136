# The two shared libraries, their headers, and the package for find_package(Sampan). Each library links the
# objects of the static one, so it stands alone and nothing is compiled twice.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

function(installed_library target name exports include_folder)
  target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:--no-undefined
                                        LINKER:--version-script=${exports})
  target_include_directories(${target} INTERFACE $<INSTALL_INTERFACE:${include_folder}>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${name} LINK_DEPENDS ${exports})
  install(TARGETS ${target} EXPORT Sampan)
endfunction()

# C++. These headers include only one another and the standard library, and what they declare is exported.
set(public_headers
    api/config.h api/model.h api/predictor.h api/variable.h base/dtype.h base/exception.h base/tensor.h
    runtime/profile.h)
set(includes "")
foreach(header IN LISTS public_headers)
  cmake_path(GET header PARENT_PATH layer)
  install(FILES src/sampan/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sampan/${layer})
  string(APPEND includes "#include \"sampan/${header}\"\n")
endforeach()
file(CONFIGURE OUTPUT include/sampan/sampan.h CONTENT "#pragma once\n\n${includes}")

add_library(sampan_shared SHARED $<TARGET_OBJECTS:sampan>)
target_link_libraries(sampan_shared PRIVATE sampan)
target_compile_features(sampan_shared INTERFACE cxx_std_20)
set_target_properties(sampan_shared PROPERTIES LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION}
                                               SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
installed_library(sampan_shared sampan ${PROJECT_SOURCE_DIR}/cmake/libsampan.map ${CMAKE_INSTALL_INCLUDEDIR})

# C. Like Paddle's, the library has no version in its name. Bindings include Paddle's smaller headers by name.
set(c_folder ${PROJECT_SOURCE_DIR}/src/paddle_inference_c)
set(c_includes ${CMAKE_INSTALL_INCLUDEDIR}/paddle_inference_c)
install(FILES ${c_folder}/pd_inference_api.h DESTINATION ${c_includes})
foreach(part common config predictor tensor types utils)
  file(CONFIGURE OUTPUT include/paddle_inference_c/pd_${part}.h CONTENT "#include \"pd_inference_api.h\"\n")
endforeach()

file(GLOB c_sources CONFIGURE_DEPENDS ${c_folder}/*.cc)
add_library(paddle_inference_c SHARED ${c_sources})
target_link_libraries(paddle_inference_c PRIVATE sampan)
installed_library(paddle_inference_c paddle_inference_c ${c_folder}/exports.map ${c_includes})

install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ TYPE INCLUDE)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Sampan)
install(EXPORT Sampan FILE SampanConfig.cmake NAMESPACE Sampan:: DESTINATION ${package_folder})
write_basic_package_version_file(SampanConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/SampanConfigVersion.cmake DESTINATION ${package_folder})
