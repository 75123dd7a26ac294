# oneDNN's own CMake package needs OpenCL's development files, which a CPU backend has no use for.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
find_library(DNNL_LIBRARY dnnl)
if(NOT DNNL_INCLUDE_DIR OR NOT DNNL_LIBRARY)
  message(STATUS "oneDNN (libdnnl-dev) was not found, so its backend is left out")
  return()
endif()

opscope_sources(sources .)
opscope_add_plugin(onednn ${sources})
target_include_directories(opscope-onednn SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
target_link_libraries(opscope-onednn PRIVATE ${DNNL_LIBRARY} opscope-plugin-common)
