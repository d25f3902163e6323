cellcheck_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(cellcheck_loader ${sources})
# As an archive, so that it gets only the objects that it uses: a ConfigMap holds 1 MiB.
add_library(cellcheck_in_cell_archive STATIC)
target_link_libraries(cellcheck_in_cell_archive PUBLIC cellcheck_in_cell)
target_link_libraries(cellcheck_loader PRIVATE cellcheck_in_cell_archive)
target_link_options(cellcheck_loader PRIVATE -static -s)
set_target_properties(cellcheck_loader PROPERTIES OUTPUT_NAME cellcheck-loader)
