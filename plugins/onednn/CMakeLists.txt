# oneDNN's own CMake package needs OpenCL's development files, which a CPU backend has no use for.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

opscope_sources(sources .)
opscope_add_plugin(onednn ${sources})
target_include_directories(opscope-onednn SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
target_link_libraries(opscope-onednn PRIVATE ${DNNL_LIBRARY} OpenMP::OpenMP_CXX)
# Lets loops that compare floats be vectorised. It changes no result.
target_compile_options(opscope-onednn PRIVATE -fno-trapping-math)
