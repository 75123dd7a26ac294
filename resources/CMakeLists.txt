foreach(example cnn attention hlo)
  add_executable(opscope-example-${example} examples/record_${example}.cpp)
  target_link_libraries(opscope-example-${example} PRIVATE opscope::opscope)
  # The recording names its source from the checkout's root, whether the compiler is given an absolute path or, by
  # ccache, a relative one.
  target_compile_options(opscope-example-${example} PRIVATE -fmacro-prefix-map=../=
                         -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
  opscope_warnings(opscope-example-${example})
endforeach()

add_executable(opscope-example-kernel examples/check_kernel.cpp)
target_link_libraries(opscope-example-kernel PRIVATE opscope::opscope)
opscope_warnings(opscope-example-kernel)

# Users build the example plugin by itself. Here it is only compiled, for the warnings and the linter.
add_library(opscope-example-plugin OBJECT examples/plugin/example_plugin.cpp)
target_link_libraries(opscope-example-plugin PRIVATE opscope::plugin)
opscope_warnings(opscope-example-plugin)
