cmake_minimum_required(VERSION 3.25)
project(Sampan VERSION 0.1.0 LANGUAGES CXX)

option(SAMPAN_PYTHON "Build the Python extension" OFF)
option(SAMPAN_TESTS "Build the C++ tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# The hot loops are vectorised by hand, so -O3 would only add size and build time.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

include(cmake/dependencies.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/sampan/*.cc)
add_library(sampan STATIC ${sources})
target_include_directories(sampan PUBLIC src)
target_compile_definitions(sampan PRIVATE HWY_DISABLE_PCLMUL_AES)
target_compile_options(sampan PUBLIC -Wall -Wextra -Wno-missing-field-initializers)
target_compile_options(sampan PRIVATE -ffunction-sections -fdata-sections)
target_link_libraries(sampan PUBLIC headers::fmt Threads::Threads
                             PRIVATE headers::highway headers::protozero headers::rapidjson)

if(NOT SKBUILD)
  include(cmake/libraries.cmake)
endif()

if(SAMPAN_PYTHON)
  add_subdirectory(python/bindings)
endif()

if(SAMPAN_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
