cellcheck_library(cellcheck_core fmt::fmt nlohmann_json::nlohmann_json yaml-cpp OpenSSL::Crypto Threads::Threads)

# The part that needs no library, which the probe compiles for itself.
set(light environment fd files mount_table path process result text token tree wire)
list(TRANSFORM light REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/\\0.cc")
set(CELLCHECK_LIGHT_SOURCES ${light} PARENT_SCOPE)
