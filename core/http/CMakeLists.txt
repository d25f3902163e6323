cellcheck_library(cellcheck_http cellcheck_net dependency::fmt dependency::beast dependency::openssl)
