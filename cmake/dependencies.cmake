# Every library of the core is used as headers alone: an installed copy first, else a pinned release.
include(FetchContent)
find_package(Threads REQUIRED)

function(header_library name header repository tag subfolder)
  find_path(${name}_INCLUDE_DIR ${header})
  set(folder ${${name}_INCLUDE_DIR})
  if(NOT folder)
    # A SOURCE_SUBDIR that does not exist keeps the library's own build out of ours.
    FetchContent_Declare(${name} URL https://github.com/${repository}/archive/${tag}.tar.gz SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(${name})
    set(folder ${${name}_SOURCE_DIR}/${subfolder})
  endif()
  add_library(headers::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(headers::${name} INTERFACE ${folder})
endfunction()

header_library(fmt fmt/format.h fmtlib/fmt 9.1.0 include)
header_library(highway hwy/highway.h google/highway 1.0.3 .)
header_library(protozero protozero/pbf_reader.hpp mapbox/protozero v1.7.1 include)
header_library(rapidjson rapidjson/document.h Tencent/rapidjson v1.1.0 include)
target_compile_definitions(headers::fmt INTERFACE FMT_HEADER_ONLY)
