foreach(example cnn attention hlo)
  add_executable(opscope-example-${example} examples/record_${example}.cpp)
  target_link_libraries(opscope-example-${example} PRIVATE opscope::opscope)
  opscope_relative_sources(opscope-example-${example})
  opscope_warnings(opscope-example-${example})
endforeach()

add_executable(opscope-example-kernel examples/check_kernel.cpp)
target_link_libraries(opscope-example-kernel PRIVATE opscope::opscope)
opscope_relative_sources(opscope-example-kernel)
opscope_warnings(opscope-example-kernel)

# Users build the example plugin by itself. Here it is only compiled, for the warnings and the linter.
add_library(opscope-example-plugin OBJECT examples/plugin/example_plugin.cpp)
target_link_libraries(opscope-example-plugin PRIVATE opscope::plugin)
opscope_warnings(opscope-example-plugin)
