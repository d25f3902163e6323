# `cmake --install`, and from CPack a .deb and a tarball that works wherever it is unpacked.
include(GNUInstallDirs)

install(TARGETS cellcheck)
install(DIRECTORY schemas examples DESTINATION ${CMAKE_INSTALL_DATADIR}/cellcheck USE_SOURCE_PERMISSIONS)
install(DIRECTORY drivers DESTINATION ${CMAKE_INSTALL_DATADIR}/cellcheck USE_SOURCE_PERMISSIONS
        PATTERN node_modules EXCLUDE)
install(DIRECTORY ci/templates DESTINATION ${CMAKE_INSTALL_DATADIR}/cellcheck USE_SOURCE_PERMISSIONS
        PATTERN install EXCLUDE)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# The notices of the libraries that are built into the program.
file(STRINGS ci/packages/build.txt library_packages REGEX "-dev$")
foreach(package IN LISTS library_packages ITEMS libc6 libstdc++6 publicsuffix)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR}/libraries RENAME ${package}
          OPTIONAL)
endforeach()

# The program that is being installed writes these itself.
function(cellcheck_install_manual kind folder name)
  set(file ${PROJECT_BINARY_DIR}/manual.${kind})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:cellcheck>\" manual ${kind} OUTPUT_FILE \"${file}\"
                                COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${folder} RENAME ${name})
endfunction()
cellcheck_install_manual(man ${CMAKE_INSTALL_MANDIR}/man1 cellcheck.1)
cellcheck_install_manual(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions cellcheck)
cellcheck_install_manual(zsh ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions _cellcheck)
cellcheck_install_manual(fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d cellcheck.fish)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME cellcheck-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The cellcheck project" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION "cellcheck plants harmless decoys, runs probes inside a sandbox, watches from
outside, and reports whether the sandbox enforces a contract.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/deb_program.cmake)
set(CPACK_CELLCHECK_SHARED_PROGRAM ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cellcheck_shared)
include(CPack)
