cellcheck_library(cellcheck_adapters cellcheck_core PkgConfig::libseccomp PkgConfig::libarchive)
