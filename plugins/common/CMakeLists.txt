# What the oneDNN and LIBXSMM backends share.
opscope_sources(sources .)
add_library(opscope-plugin-common STATIC ${sources})
set_target_properties(opscope-plugin-common PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(opscope-plugin-common INTERFACE ..)
target_link_libraries(opscope-plugin-common PUBLIC opscope::plugin OpenMP::OpenMP_CXX)
# Lets loops that compare floats be vectorised. It changes no result.
target_compile_options(opscope-plugin-common PUBLIC -fno-trapping-math)
opscope_warnings(opscope-plugin-common)
