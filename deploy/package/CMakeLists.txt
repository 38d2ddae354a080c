include(GNUInstallDirs)

function(generated file printer)
  add_executable(${printer} EXCLUDE_FROM_ALL ${printer}.cc)
  target_link_libraries(${printer} PRIVATE cli)
  add_custom_command(OUTPUT ${file} DEPENDS ${printer} COMMAND ${printer} > ${file})
endfunction()

generated(cpuwarden.1 man_page)
generated(cpuwarden.bash completion)
add_custom_command(OUTPUT cpuwarden.1.gz DEPENDS cpuwarden.1 COMMAND gzip -9nkf cpuwarden.1)
add_custom_target(installables ALL DEPENDS cpuwarden kubectl-cpuwarden cpuwarden.1.gz cpuwarden.bash)

# The bundle's entry point for its lib/PROGRAM.
function(launcher name program)
  add_executable(${name} EXCLUDE_FROM_ALL launcher.cc)
  target_compile_definitions(${name} PRIVATE BUNDLED_PROGRAM="${program}")
  set_property(TARGET ${name} PROPERTY LINK_OPTIONS -static-pie LINKER:--gc-sections)
endfunction()

launcher(launcher agent)
launcher(plugin_launcher plugin)

install(TARGETS cpuwarden kubectl-cpuwarden COMPONENT main)
install(PROGRAMS kubectl_complete-cpuwarden TYPE BIN COMPONENT main)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cpuwarden.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
        COMPONENT main)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cpuwarden.bash RENAME cpuwarden
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT main)
install(FILES cpuwarden.service DESTINATION lib/systemd/system COMPONENT main)
install(FILES correct-epp.conf correct-cgroups.conf correct-addresses.conf correct-tuning.conf
        DESTINATION ${CMAKE_INSTALL_DATADIR}/cpuwarden COMPONENT main)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC COMPONENT main)
# Only in the .deb, where dpkg guards a user's edits.
install(FILES default RENAME cpuwarden DESTINATION /etc/default COMPONENT settings EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/dist)
set(CPACK_PACKAGE_CONTACT "The cpuwarden project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "checks a Kubernetes node's CPU ledgers against the kernel")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A node agent that finds leaked cores and quota, corrects per-core EPP,\nand exports Prometheus metrics.")
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_STRIP_FILES ON)
include(CPack)
