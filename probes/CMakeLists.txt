# The libraries of core that need no other, built again with no sanitizer for programs that run inside a cell.
add_library(cellcheck_in_cell OBJECT)
foreach(folder os net wire)
  cellcheck_sources(sources ${PROJECT_SOURCE_DIR}/core/${folder})
  target_sources(cellcheck_in_cell PRIVATE ${sources})
endforeach()
target_include_directories(cellcheck_in_cell PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(cellcheck_in_cell PUBLIC $<$<CONFIG:Release>:-Os>)

cellcheck_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(cellcheck_probe ${sources})
target_link_libraries(cellcheck_probe PRIVATE cellcheck_in_cell)
# Mbed TLS adds 0.7 MB where OpenSSL would add 4.2 MB, and the probe is copied into every stage and sandbox.
find_path(MBEDTLS_HEADERS mbedtls/ssl.h REQUIRED)
target_include_directories(cellcheck_probe SYSTEM PRIVATE ${MBEDTLS_HEADERS})
foreach(library mbedtls mbedx509 mbedcrypto)
  find_library(${library}_static lib${library}.a REQUIRED NO_CACHE)
  target_link_libraries(cellcheck_probe PRIVATE ${${library}_static})
endforeach()
target_link_libraries(cellcheck_probe PRIVATE resolv)
target_link_options(cellcheck_probe PRIVATE -static -s)
set_target_properties(cellcheck_probe PROPERTIES OUTPUT_NAME cellcheck-probe)

add_subdirectory(loader)
