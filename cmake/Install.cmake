# What `cmake --install` gives. Each component installs its own files, and its targets as one export set, which
# opscope-config.cmake loads if it is there.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(OPSCOPE_PACKAGE_DIRECTORY ${CMAKE_INSTALL_DATADIR}/cmake/opscope)

configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/opscope-config.cmake.in opscope-config.cmake
                              INSTALL_DESTINATION ${OPSCOPE_PACKAGE_DIRECTORY})
write_basic_package_version_file(opscope-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

# Installs the given targets, and what find_package(opscope) needs to find them.
function(opscope_install_targets component)
  install(TARGETS ${ARGN} EXPORT opscope-${component}-targets COMPONENT ${component}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT opscope-${component}-targets NAMESPACE opscope:: DESTINATION ${OPSCOPE_PACKAGE_DIRECTORY}
          COMPONENT ${component})
  install(FILES ${PROJECT_BINARY_DIR}/opscope-config.cmake ${PROJECT_BINARY_DIR}/opscope-config-version.cmake
          DESTINATION ${OPSCOPE_PACKAGE_DIRECTORY} COMPONENT ${component})
endfunction()

# plugin: all that a backend's author needs. It can be installed before anything is built.
set_target_properties(opscope-plugin PROPERTIES EXPORT_NAME plugin)
opscope_install_targets(plugin opscope-plugin)
install(FILES core/opscope/runtime/plugin.h core/opscope/runtime/plugin_helper.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/opscope/runtime COMPONENT plugin)
install(DIRECTORY resources/examples/plugin DESTINATION ${CMAKE_INSTALL_DATADIR}/opscope/examples COMPONENT plugin)
