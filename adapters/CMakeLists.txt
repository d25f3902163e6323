cellcheck_library(cellcheck_adapters cellcheck_core PkgConfig::libseccomp dependency::archive)
