opscope_add_test(analysis .)
add_dependencies(test-analysis opscope-faulty opscope-onednn)
