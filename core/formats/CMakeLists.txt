cellcheck_library(cellcheck_formats cellcheck_os dependency::fmt dependency::openssl dependency::yaml nlohmann_json::nlohmann_json)
