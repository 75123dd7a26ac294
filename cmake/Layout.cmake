# Where things are installed. The programs find the rest by relative paths; see core/opscope/base/installation.h.
if(OPSCOPE_INSTALL)
  include(GNUInstallDirs)
else()
  # GNUInstallDirs would change the defaults of a project that includes this one.
  set(CMAKE_INSTALL_BINDIR bin)
  set(CMAKE_INSTALL_LIBDIR lib)
  set(CMAKE_INSTALL_DATADIR share)
endif()
set(OPSCOPE_INSTALL_PLUGINS ${CMAKE_INSTALL_LIBDIR}/opscope)
set(OPSCOPE_INSTALL_DATA ${CMAKE_INSTALL_DATADIR}/opscope)
set(OPSCOPE_INSTALL_EXAMPLE_PROGRAMS ${OPSCOPE_INSTALL_PLUGINS}/examples)
set(OPSCOPE_INSTALL_EXAMPLE_SOURCES ${OPSCOPE_INSTALL_DATA}/examples)
# Not under the library folder, since CMake on Debian does not look in lib64.
set(OPSCOPE_INSTALL_PACKAGE ${CMAKE_INSTALL_DATADIR}/cmake/opscope)

# Sets `variable` to the way from one installed folder to another.
function(opscope_installed_path variable from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE)
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE)
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY "${from}")
  set(${variable} "${to}" PARENT_SCOPE)
endfunction()

set(OPSCOPE_LAYOUT_DEFINITIONS)
foreach(part PLUGINS EXAMPLE_PROGRAMS EXAMPLE_SOURCES)
  opscope_installed_path(path "${CMAKE_INSTALL_BINDIR}" "${OPSCOPE_INSTALL_${part}}")
  list(APPEND OPSCOPE_LAYOUT_DEFINITIONS "OPSCOPE_TO_${part}=\"${path}\"")
endforeach()

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/resources/examples ${PROJECT_BINARY_DIR}/example-sources SYMBOLIC)
