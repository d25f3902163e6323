cellcheck_library(cellcheck_cli cellcheck_adapters cellcheck_suites cellcheck_selftest cellcheck_reports cellcheck_gate)

add_executable(cellcheck main.cc)
target_link_libraries(cellcheck PRIVATE cellcheck_cli)

set(new_probe ${CMAKE_CURRENT_SOURCE_DIR}/new_probe.cc)
cellcheck_embed(${new_probe} CELLCHECK_SCRIPT_SUITE ${PROJECT_SOURCE_DIR}/examples/script-probe/suite.yaml)
cellcheck_embed(${new_probe} CELLCHECK_SCRIPT_SOURCE ${PROJECT_SOURCE_DIR}/examples/script-probe/probe.sh)
cellcheck_embed(${new_probe} CELLCHECK_CPP_SUITE ${PROJECT_SOURCE_DIR}/examples/cpp-probe/suite.yaml)
cellcheck_embed(${new_probe} CELLCHECK_CPP_SOURCE ${PROJECT_SOURCE_DIR}/examples/cpp-probe/probe.cc)
cellcheck_embed(${new_probe} CELLCHECK_CPP_PROJECT ${PROJECT_SOURCE_DIR}/examples/cpp-probe/CMakeLists.txt)
