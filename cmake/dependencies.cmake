# All from Debian; ci/packages/build.txt names the packages.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(pugixml REQUIRED)
# Used from its headers, so there is nothing to link.
find_package(tomlplusplus REQUIRED)
find_package(yaml-cpp REQUIRED)
find_library(HTTP_PARSER_LIBRARY http_parser REQUIRED)
pkg_check_modules(ldns REQUIRED IMPORTED_TARGET ldns)
pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(libmnl REQUIRED IMPORTED_TARGET libmnl)
pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp)
