# The part of core that needs no library, built again with no sanitizer for programs that run inside a cell.
set(light address environment fd files mount_table path place process record result socket text token tree wire)
list(TRANSFORM light REPLACE ".+" "${PROJECT_SOURCE_DIR}/core/\\0.cc")
add_library(cellcheck_light OBJECT ${light})
target_include_directories(cellcheck_light PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(cellcheck_light PUBLIC $<$<CONFIG:Release>:-Os>)

cellcheck_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(cellcheck_probe ${sources})
target_link_libraries(cellcheck_probe PRIVATE cellcheck_light)
target_link_libraries(cellcheck_probe PRIVATE resolv)
target_link_options(cellcheck_probe PRIVATE -static -s)
set_target_properties(cellcheck_probe PROPERTIES OUTPUT_NAME cellcheck-probe)
