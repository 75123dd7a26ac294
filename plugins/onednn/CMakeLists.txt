# oneDNN's own CMake package needs OpenCL's development files, which a CPU backend has no use for.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)
find_library(DNNL_LIBRARY dnnl REQUIRED)

opscope_sources(sources .)
opscope_add_plugin(onednn ${sources})
target_include_directories(opscope-onednn SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
target_link_libraries(opscope-onednn PRIVATE ${DNNL_LIBRARY} opscope-plugin-common)
