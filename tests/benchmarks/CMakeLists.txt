find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
if(sources)
  add_executable(cellcheck_benchmarks ${sources})
  target_link_libraries(cellcheck_benchmarks PRIVATE cellcheck_cli benchmark::benchmark_main)
  add_dependencies(cellcheck_benchmarks cellcheck)
  target_compile_definitions(cellcheck_benchmarks PRIVATE CELLCHECK_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                             CELLCHECK_BINARY_DIR="${PROJECT_BINARY_DIR}")
endif()
