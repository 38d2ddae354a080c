cmake_minimum_required(VERSION 3.25)
project(cpuwarden VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
option(BUILD_TESTING "Build the tests and benchmarks" ON)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Headers are most of a file's cost, so the files of a folder are compiled together. Each must also
# compile alone, which `make lint-includes` checks.
option(CMAKE_UNITY_BUILD "Compile several files at a time" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10 CACHE STRING "Test files in a batch; 0 for a whole suite")

# Designated initializers leave out fields on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    -fstack-protector-strong -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
# g++ 12 sees this in an aggregate's clean-up code, by the luck of inlining. clang-tidy has it right.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
# libstdc++ 12's stable_sort calls a deprecated function, which clang reports. g++ reports our own.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
add_link_options(-pie LINKER:-z,relro,-z,now,--as-needed,--gc-sections)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CURL 7.87 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_library(PROMETHEUS_CPP prometheus-cpp-core REQUIRED)
pkg_check_modules(bpf REQUIRED IMPORTED_TARGET libbpf)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(gnutls REQUIRED IMPORTED_TARGET gnutls)
pkg_check_modules(crypt REQUIRED IMPORTED_TARGET libcrypt)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(rapidjson REQUIRED RapidJSON)

# linked_in(NAME DEPENDENCY...) takes a library from its static archive. --gc-sections then drops
# the formats for which libarchive would load libxml2 and ICU. A shared hwloc would load plug-ins for
# OpenCL, XML and X11. scripts/linked-packages names these too.
function(linked_in name)
  find_library(${name}_ARCHIVE lib${name}.a REQUIRED)
  add_library(static::${name} STATIC IMPORTED)
  set_target_properties(static::${name} PROPERTIES IMPORTED_LOCATION ${${name}_ARCHIVE}
                                                   INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

linked_in(archive nettle ZLIB::ZLIB)
linked_in(hwloc udev)

# One library for a folder and all below it. scripts/layers says which may include which.
function(layer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main.cc$")
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH parent)
    cmake_path(GET parent FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} ${ARGN})
endfunction()

add_subdirectory(bpf)
layer(base agent/base PUBLIC fmt::fmt)
layer(io agent/io PUBLIC base
      PRIVATE simdjson::simdjson PkgConfig::yaml spdlog::spdlog_header_only static::archive)
# RapidJSON 1.1 adds an offset to a null pointer before its first allocation, and UBSan stops there.
target_compile_options(io PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=pointer-overflow>)
layer(kube agent/kube PUBLIC io PRIVATE CURL::libcurl OpenSSL::SSL)
layer(findings agent/findings PUBLIC base)
layer(node agent/node PUBLIC findings)
layer(cluster agent/cluster PUBLIC findings)
layer(report agent/report PUBLIC node cluster)
layer(history agent/history PUBLIC report io PRIVATE PkgConfig::zstd)
layer(wire agent/wire PUBLIC history)
layer(sources agent/sources PUBLIC node cluster kube PRIVATE static::hwloc Threads::Threads)
layer(tracing agent/tracing PUBLIC sources report PRIVATE bpf_skeleton PkgConfig::bpf)
layer(correct agent/correct PUBLIC sources report)
layer(exporters exporters PUBLIC wire kube
      PRIVATE ${PROMETHEUS_CPP} PkgConfig::microhttpd PkgConfig::gnutls PkgConfig::crypt ZLIB::ZLIB)
layer(daemon agent/daemon PUBLIC tracing correct exporters)
layer(doctor agent/doctor PUBLIC daemon)
layer(client agent/client PUBLIC wire kube)
layer(fleet agent/fleet PUBLIC client PRIVATE Threads::Threads)
layer(cli agent/cli PUBLIC doctor client)
set_source_files_properties(agent/base/version.cc PROPERTIES
                            COMPILE_DEFINITIONS CPUWARDEN_VERSION="${PROJECT_VERSION}")

add_executable(cpuwarden agent/cli/main.cc)
target_link_libraries(cpuwarden PRIVATE cli)
add_executable(kubectl-cpuwarden agent/fleet/cli/main.cc)
target_link_libraries(kubectl-cpuwarden PRIVATE fleet)
add_subdirectory(deploy/package)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
