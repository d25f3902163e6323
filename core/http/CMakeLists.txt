cellcheck_library(cellcheck_http cellcheck_net dependency::fmt dependency::http_parser dependency::openssl)
