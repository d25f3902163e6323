cellcheck_library(cellcheck_core fmt::fmt nlohmann_json::nlohmann_json yaml-cpp OpenSSL::Crypto Threads::Threads)
