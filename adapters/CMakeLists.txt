cellcheck_library(cellcheck_adapters cellcheck_model PkgConfig::libseccomp dependency::archive)
