# All from Debian; ci/packages/build.txt names the packages.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# These are used from their headers, so there is nothing to link.
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_path(BEAST_HEADERS boost/beast/http/basic_parser.hpp REQUIRED)
add_library(dependency::beast INTERFACE IMPORTED)
target_include_directories(dependency::beast INTERFACE ${BEAST_HEADERS})
# One of Beast's assertions fails on valid input: an empty chunked body that arrives a byte at a time.
target_compile_definitions(dependency::beast INTERFACE BOOST_DISABLE_ASSERTS)
# These stay shared: each is or needs code under the LGPL, and libseccomp's tables should follow the machine's kernel.
pkg_check_modules(libpsl REQUIRED IMPORTED_TARGET libpsl)
pkg_check_modules(libmnl REQUIRED IMPORTED_TARGET libmnl)
pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp)

# Decided for each program as it is linked, so that the same objects serve a static program and a shared one.
set(links_statically $<AND:$<BOOL:${CELLCHECK_STATIC_LIBRARIES}>,$<NOT:$<BOOL:$<TARGET_PROPERTY:CELLCHECK_SHARED>>>>)

# The target dependency::NAME, of the given libraries in the order in which they are linked.
function(cellcheck_dependency name)
  add_library(dependency::${name} INTERFACE IMPORTED)
  foreach(library IN LISTS ARGN)
    find_library(${library}_shared ${library} REQUIRED NO_CACHE)
    find_library(${library}_static NAMES lib${library}.a ${library} REQUIRED NO_CACHE)
    target_link_libraries(dependency::${name} INTERFACE $<IF:${links_statically},${${library}_static},${${library}_shared}>)
  endforeach()
endfunction()

cellcheck_dependency(archive archive bz2 lz4 lzma z zstd)
cellcheck_dependency(ldns ldns ssl crypto)
cellcheck_dependency(openssl ssl crypto)
cellcheck_dependency(pugixml pugixml)
cellcheck_dependency(yaml yaml-cpp)

# Debian has no static fmt, so that one is compiled from its headers.
add_library(cellcheck_fmt STATIC EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/fmt.cc)
find_library(fmt_shared fmt REQUIRED NO_CACHE)
add_library(dependency::fmt INTERFACE IMPORTED)
target_link_libraries(dependency::fmt INTERFACE $<IF:${links_statically},cellcheck_fmt,${fmt_shared}>)
