opscope_add_test(runtime .)
add_dependencies(test-runtime opscope-faulty opscope-onednn)
