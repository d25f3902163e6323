cmake_minimum_required(VERSION 3.25)

file(STRINGS core/version.h version_line REGEX "kVersion")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(cellcheck VERSION ${version} LANGUAGES CXX DESCRIPTION "A conformance harness for Linux sandboxes")

option(CELLCHECK_TESTS "Build the tests" OFF)
option(CELLCHECK_BENCHMARKS "Build the benchmarks" OFF)
set(CELLCHECK_SANITIZE "" CACHE STRING "Sanitizers for the host side, as in address,undefined")

include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(core)
add_subdirectory(probes)
add_subdirectory(fixtures)
add_subdirectory(adapters)
add_subdirectory(suites)
add_subdirectory(reports)
add_subdirectory(gate)
add_subdirectory(cli)

if(CELLCHECK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(CELLCHECK_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
