cellcheck_library(cellcheck_core dependency::fmt dependency::http_parser dependency::openssl dependency::yaml
                  nlohmann_json::nlohmann_json Threads::Threads)
