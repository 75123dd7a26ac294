opscope_add_test(memory .)
add_dependencies(test-memory opscope-onednn)
