cellcheck_library(cellcheck_core fmt::fmt nlohmann_json::nlohmann_json yaml-cpp OpenSSL::SSL ${HTTP_PARSER_LIBRARY} Threads::Threads)
