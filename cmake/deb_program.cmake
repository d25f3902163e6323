# CPack runs this on the staged files. The .deb gets the program that is linked to shared libraries, and dpkg-shlibdeps
# then derives Depends from it.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(staged ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/bin/cellcheck)
  execute_process(COMMAND install --strip ${CPACK_CELLCHECK_SHARED_PROGRAM} ${staged} COMMAND_ERROR_IS_FATAL ANY)
endif()
