cellcheck_library(cellcheck_suites cellcheck_model cellcheck_fixtures PkgConfig::libseccomp)

foreach(name quick default certify)
  cellcheck_embed(${CMAKE_CURRENT_SOURCE_DIR}/named/named_suites.cc CELLCHECK_SUITE_${name}
                  ${CMAKE_CURRENT_SOURCE_DIR}/named/${name}.yaml)
endforeach()
