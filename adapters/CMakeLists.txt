cellcheck_library(cellcheck_adapters cellcheck_sandbox PkgConfig::libseccomp dependency::archive)

if(CELLCHECK_BUILT_PROBE)
  cmake_path(REPLACE_FILENAME CELLCHECK_BUILT_PROBE cellcheck-loader OUTPUT_VARIABLE loader)
else()
  set(loader ${PROJECT_BINARY_DIR}/cellcheck-loader)
  add_dependencies(cellcheck_adapters cellcheck_loader)
endif()
cellcheck_embed(${CMAKE_CURRENT_SOURCE_DIR}/pod/loader_program.cc CELLCHECK_LOADER_FILE ${loader})
