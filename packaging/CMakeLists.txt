set(share ${PROJECT_BINARY_DIR}/share)
file(GLOB inputs CONFIGURE_DEPENDS man/* completions/*)
add_custom_command(
  OUTPUT generated
  COMMAND write_manuals ${CMAKE_CURRENT_SOURCE_DIR} ${share}
  COMMAND ${CMAKE_COMMAND} -E touch generated
  DEPENDS write_manuals ${inputs}
  COMMENT "Generating the manual pages and completions"
  VERBATIM)
add_custom_target(manuals ALL DEPENDS generated)

install(DIRECTORY ${share}/man ${share}/bash-completion ${share}/fish ${share}/zsh DESTINATION share)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ examples DESTINATION share/doc/sbx)
install(FILES ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION share/doc/sbx)
install(DIRECTORY licenses/ DESTINATION share/licenses/sbx)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/licenses/sbx)
# Not in /etc/apparmor.d, since loading it is the administrator's choice.
install(DIRECTORY apparmor DESTINATION share/sbx)
