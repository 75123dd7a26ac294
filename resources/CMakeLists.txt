foreach(example cnn attention)
  add_executable(opscope-example-${example} examples/record_${example}.cpp)
  target_link_libraries(opscope-example-${example} PRIVATE opscope::opscope)
  # The recording names its source from the checkout's root, whether the compiler is given an absolute path or, by
  # ccache, a relative one.
  target_compile_options(opscope-example-${example} PRIVATE -fmacro-prefix-map=../=
                         -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
  opscope_warnings(opscope-example-${example})
endforeach()
