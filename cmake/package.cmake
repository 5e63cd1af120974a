# `cmake --install`, and the .deb of `cpack`. The program writes its own manual page and completions.
include(GNUInstallDirs)
set(manual_folder ${PROJECT_BINARY_DIR}/manual)
add_custom_command(
  TARGET tooltrace POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${manual_folder}
  COMMAND $<TARGET_FILE:tooltrace> manual man > ${manual_folder}/tooltrace.1
  COMMAND $<TARGET_FILE:tooltrace> manual bash > ${manual_folder}/tooltrace
  COMMAND $<TARGET_FILE:tooltrace> manual zsh > ${manual_folder}/_tooltrace)

install(TARGETS tooltrace)
install(FILES ${manual_folder}/tooltrace.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${manual_folder}/tooltrace DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md README.ko.md CHANGELOG.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
# Debian's zsh looks only in the second for a package's completions.
install(FILES ${manual_folder}/_tooltrace DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${manual_folder}/_tooltrace DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The tooltrace project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Finds where a DeepSeek V4 tool call was lost")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "It records what passes between a coding agent and a model's server, and names\nthe boundary that lost a call.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 (>= 7.85), libpq5 (>= 14)")  # They are loaded on demand.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)
