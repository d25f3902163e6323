cellcheck_library(cellcheck_adapters cellcheck_sandbox PkgConfig::libseccomp dependency::archive)
