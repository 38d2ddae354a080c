find_package(GTest REQUIRED)

# Tests gain nothing from the optimizer, and compile three times as fast without it.
add_compile_options(-O0 -U_FORTIFY_SOURCE)

file(GLOB sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${sources})
target_link_libraries(test_support PUBLIC cli fleet PRIVATE CURL::libcurl)
target_compile_definitions(test_support PUBLIC CPUWARDEN_SOURCE="${PROJECT_SOURCE_DIR}"
                                               CPUWARDEN_BINARY="$<TARGET_FILE:cpuwarden>"
                                               CPUWARDEN_PLUGIN="$<TARGET_FILE:kubectl-cpuwarden>")
add_dependencies(test_support cpuwarden kubectl-cpuwarden)

function(suite name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support GTest::gtest_main)
  if(NOT ARGN)
    add_test(NAME ${name} COMMAND ${name}_tests)
  endif()
endfunction()

suite(unit)
suite(kernel)
bpf_skeletons(kernel_test_skeleton kernel/slow_handlers.bpf.c)
target_link_libraries(kernel_tests PRIVATE kernel_test_skeleton PkgConfig::bpf)
suite(faults)
suite(simulation)
target_compile_options(simulation_tests PRIVATE $<$<CONFIG:Release>:-O1>)
suite(package NOT_IN_CTEST)  # it needs what `make packages` writes
suite(e2e NOT_IN_CTEST)  # tests/e2e/run boots a node for it
add_executable(device_plugin device_plugin/main.cc)
target_link_libraries(device_plugin PRIVATE nghttp2)
target_compile_definitions(e2e_tests PRIVATE CPUWARDEN_DEVICE_PLUGIN="$<TARGET_FILE:device_plugin>")
add_dependencies(e2e_tests device_plugin)

# Every build compiles the targets, and one with clang's instrumentation links them.
add_library(fuzz_targets OBJECT fuzz/targets.cc)
target_link_libraries(fuzz_targets PUBLIC test_support)
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "fuzzer-no-link")
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

bpf_skeletons(bench_skeleton bench/disturbance.bpf.c bench/empty.bpf.c bench/clock_only.bpf.c)
add_library(bench_support STATIC bench/busy_node.cc bench/figures.cc bench/large_cluster.cc
                                 bench/node_api.cc bench/scraped.cc bench/sleeper.cc)
target_link_libraries(bench_support PUBLIC test_support bench_skeleton PkgConfig::bpf)
foreach(part switch_cost stall_cost footprint churn restore_time repair_time interference growth large_pod cluster_scale
             fleet_scale wait_accuracy redis_cost verdict_accuracy history_week sizing_accuracy command_time)
  add_executable(${part} bench/${part}.cc)
  target_link_libraries(${part} PRIVATE bench_support)
endforeach()
