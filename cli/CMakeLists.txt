cellcheck_library(cellcheck_cli cellcheck_selftest cellcheck_gate cellcheck_certificate)

# The program is linked twice. The .deb ships cellcheck_shared, whose libraries get the system's security updates.
add_library(cellcheck_main OBJECT main.cc)
target_link_libraries(cellcheck_main PUBLIC cellcheck_cli)
foreach(program cellcheck cellcheck_shared)
  add_executable(${program})
  target_link_libraries(${program} PRIVATE cellcheck_main)
  # libgcc stays shared, since its static form needs glibc 2.35.
  target_link_options(${program} PRIVATE "$<${links_statically}:-static-libstdc++>")
endforeach()
set_property(TARGET cellcheck_shared PROPERTY CELLCHECK_SHARED ON)

set(new_probe ${CMAKE_CURRENT_SOURCE_DIR}/new_probe.cc)
cellcheck_embed(${new_probe} CELLCHECK_SCRIPT_SUITE ${PROJECT_SOURCE_DIR}/examples/script-probe/suite.yaml)
cellcheck_embed(${new_probe} CELLCHECK_SCRIPT_SOURCE ${PROJECT_SOURCE_DIR}/examples/script-probe/probe.sh)
cellcheck_embed(${new_probe} CELLCHECK_CPP_SUITE ${PROJECT_SOURCE_DIR}/examples/cpp-probe/suite.yaml)
cellcheck_embed(${new_probe} CELLCHECK_CPP_SOURCE ${PROJECT_SOURCE_DIR}/examples/cpp-probe/probe.cc)
cellcheck_embed(${new_probe} CELLCHECK_CPP_PROJECT ${PROJECT_SOURCE_DIR}/examples/cpp-probe/CMakeLists.txt)
