# What `cmake --install` gives, by component. docs/install.md lists the files.
include(CMakePackageConfigHelpers)

configure_package_config_file(cmake/opscope-config.cmake.in opscope-config.cmake
                              INSTALL_DESTINATION ${OPSCOPE_INSTALL_PACKAGE} PATH_VARS CMAKE_INSTALL_BINDIR)
# Code written against one release builds against later ones.
write_basic_package_version_file(opscope-config-version.cmake COMPATIBILITY AnyNewerVersion)

# Installs a target as opscope::NAME, and what find_package(opscope) needs to find it.
function(opscope_export component target name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT opscope-${component}-targets COMPONENT ${component}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT opscope-${component}-targets NAMESPACE opscope:: DESTINATION ${OPSCOPE_INSTALL_PACKAGE}
          COMPONENT ${component})
  install(FILES ${PROJECT_BINARY_DIR}/opscope-config.cmake ${PROJECT_BINARY_DIR}/opscope-config-version.cmake
          DESTINATION ${OPSCOPE_INSTALL_PACKAGE} COMPONENT ${component})
endfunction()

# Installs those of the given programs or plugins that this build has.
function(opscope_install_binaries component destination)
  foreach(target ${ARGN})
    if(TARGET ${target})
      # Libraries outside the system's folders, as in a conda environment, must still be found.
      set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON OPSCOPE_RELOCATABLE ON)
      install(TARGETS ${target} DESTINATION ${destination} COMPONENT ${component})
    endif()
  endforeach()
endfunction()

# Installs a relative link, `folder`/`name`, to another installed folder.
function(opscope_install_link folder name target)
  opscope_installed_path(path ${folder} ${target})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
  file(CREATE_LINK ${path} ${PROJECT_BINARY_DIR}/links/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/links/${name} DESTINATION ${folder})
endfunction()

# plugin: all that a backend's author needs. It can be installed before anything is built.
opscope_export(plugin opscope-plugin plugin)
install(FILES core/opscope/runtime/plugin.h core/opscope/runtime/plugin_helper.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/opscope/runtime COMPONENT plugin)
install(DIRECTORY resources/examples/plugin DESTINATION ${OPSCOPE_INSTALL_EXAMPLE_SOURCES} COMPONENT plugin)

# library
opscope_export(library opscope-core opscope)
install(FILES cmake/LinkedInstallation.cmake cmake/linked_installation.cpp.in DESTINATION ${OPSCOPE_INSTALL_PACKAGE}
        COMPONENT library)
install(CODE "set(source [[${PROJECT_SOURCE_DIR}]])
              set(destination [[${CMAKE_INSTALL_INCLUDEDIR}]])
              include([[${PROJECT_SOURCE_DIR}/cmake/InstallHeaders.cmake]] NO_POLICY_SCOPE)" COMPONENT library)

# onnxruntime: apart from the rest, since it leads to wherever that library was found.
opscope_install_binaries(onnxruntime ${OPSCOPE_INSTALL_PLUGINS} opscope-onnxruntime)
install(FILES ${OPSCOPE_PLUGIN_DIRECTORY}/onnxruntime.so.preload DESTINATION ${OPSCOPE_INSTALL_PLUGINS}
        COMPONENT onnxruntime OPTIONAL)

# runtime: everything else.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
opscope_install_binaries(runtime ${CMAKE_INSTALL_BINDIR} opscope opscope-viewer)
opscope_install_binaries(runtime ${OPSCOPE_INSTALL_PLUGINS} opscope-onednn opscope-xsmm)
opscope_install_binaries(runtime ${OPSCOPE_INSTALL_EXAMPLE_PROGRAMS} opscope-example-cnn opscope-example-attention)
install(DIRECTORY resources/examples/ DESTINATION ${OPSCOPE_INSTALL_EXAMPLE_SOURCES} PATTERN plugin EXCLUDE)
# The examples name their sources resources/examples/*, and look for them beside themselves.
opscope_install_link(${OPSCOPE_INSTALL_EXAMPLE_PROGRAMS}/resources examples ${OPSCOPE_INSTALL_EXAMPLE_SOURCES})
install(DIRECTORY resources/schemas python DESTINATION ${OPSCOPE_INSTALL_DATA} PATTERN __pycache__ EXCLUDE)

install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
# The manual links to these as they lie in a checkout.
opscope_install_link(${CMAKE_INSTALL_DOCDIR} resources ${OPSCOPE_INSTALL_DATA})
opscope_install_link(${CMAKE_INSTALL_DOCDIR} python ${OPSCOPE_INSTALL_DATA}/python)

# The program writes its own man page and completions, from what its commands declare.
set(generated)
set(kinds man bash zsh fish)
set(names opscope.1 opscope _opscope opscope.fish)
set(folders ${CMAKE_INSTALL_MANDIR}/man1 ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
            ${CMAKE_INSTALL_DATADIR}/zsh/site-functions ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/help)
foreach(kind name folder IN ZIP_LISTS kinds names folders)
  set(file ${PROJECT_BINARY_DIR}/help/${name})
  add_custom_command(OUTPUT ${file} COMMAND opscope generate ${kind} > ${file} DEPENDS opscope VERBATIM)
  install(FILES ${file} DESTINATION ${folder})
  list(APPEND generated ${file})
endforeach()
add_custom_target(opscope-help ALL DEPENDS ${generated})
add_dependencies(opscope-programs opscope-help)

if(OPSCOPE_VIEWER)
  install(FILES resources/desktop/opscope-viewer.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES resources/desktop/opscope-viewer.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
  install(FILES resources/desktop/opscope.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages)
  install(FILES resources/icons/opscope.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
  install(FILES resources/icons/opscope.png DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/192x192/apps)
endif()
