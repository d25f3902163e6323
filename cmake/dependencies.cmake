# All from Debian; ci/packages/build.txt names the packages.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# These are used from their headers, so there is nothing to link.
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
# These stay shared: both are under the LGPL, and libseccomp's tables should follow the machine's kernel.
pkg_check_modules(libmnl REQUIRED IMPORTED_TARGET libmnl)
pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp)

# The target dependency::NAME, of the given libraries in the order in which they are linked.
function(cellcheck_dependency name)
  if(CELLCHECK_STATIC_LIBRARIES)
    list(PREPEND CMAKE_FIND_LIBRARY_SUFFIXES .a)
  endif()
  add_library(dependency::${name} INTERFACE IMPORTED)
  foreach(library IN LISTS ARGN)
    find_library(${library}_file ${library} REQUIRED NO_CACHE)
    target_link_libraries(dependency::${name} INTERFACE ${${library}_file})
  endforeach()
endfunction()

cellcheck_dependency(archive archive bz2 lz4 lzma z zstd)
cellcheck_dependency(http_parser http_parser)
cellcheck_dependency(ldns ldns ssl crypto)
cellcheck_dependency(openssl ssl crypto)
cellcheck_dependency(pugixml pugixml)
cellcheck_dependency(yaml yaml-cpp)

if(CELLCHECK_STATIC_LIBRARIES)
  add_library(cellcheck_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cc)
  add_library(dependency::fmt ALIAS cellcheck_fmt)
else()
  cellcheck_dependency(fmt fmt)
endif()
