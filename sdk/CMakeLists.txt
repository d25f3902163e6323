# The library for outside probes, and its CMake package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(cellcheck_sdk STATIC probe.cc $<TARGET_OBJECTS:cellcheck_in_cell>)
target_include_directories(cellcheck_sdk PRIVATE ${PROJECT_SOURCE_DIR}
                           INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(cellcheck_sdk INTERFACE cxx_std_17)
# A probe must run in a cell that has no libraries.
target_link_options(cellcheck_sdk INTERFACE -static)
set_target_properties(cellcheck_sdk PROPERTIES OUTPUT_NAME cellcheck-probe EXPORT_NAME probe)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cellcheck)
write_basic_package_version_file(cellcheckConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS cellcheck_sdk EXPORT cellcheck ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(EXPORT cellcheck NAMESPACE cellcheck:: FILE cellcheckConfig.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cellcheckConfigVersion.cmake DESTINATION ${package_folder})
install(FILES cellcheck/probe.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/cellcheck)
