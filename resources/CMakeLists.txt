add_executable(opscope-example-cnn examples/record_cnn.cpp)
target_link_libraries(opscope-example-cnn PRIVATE opscope::opscope)
# The recording names its source from the checkout's root, whether the compiler is given an absolute path or, by
# ccache, a relative one.
target_compile_options(opscope-example-cnn PRIVATE -fmacro-prefix-map=../= -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
opscope_warnings(opscope-example-cnn)
