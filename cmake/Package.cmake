# The .deb that `./dev package` makes with CPack.
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "Opscope developers <opscope@example.org>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "viewer and debugger for tensor graphs")
set(CPACK_PACKAGE_DESCRIPTION "Opscope runs an ONNX, StableHLO or Caffe model on an optimised backend and on
a double-precision reference, and names the node that is wrong and the source
line that made it. It also diffs models and plans their memory.

Start with \"opscope demo\". The suggested packages are for building programs
against the C++ library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/DebianPolicy.cmake)

# Not onnxruntime: Debian has no package for it to depend on.
set(CPACK_INSTALL_CMAKE_PROJECTS)
foreach(component runtime library plugin)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} opscope ${component} /)
endforeach()

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps sees only what is linked, and OpenBLAS is loaded at run time. Graphviz's layout plugin is in libgvc6
# until later releases give it a package of its own.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas0, libgvplugin-dot-layout8 | libgvc6")
if(OPSCOPE_VIEWER)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", qt6-qpa-plugins, fonts-dejavu-core")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "qt6-wayland, shared-mime-info")
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "g++, cmake, pkgconf, libfmt-dev, libprotobuf-dev, libxxhash-dev, libzip-dev, libgraphviz-dev")
include(CPack)
