opscope_add_test(plugins .)
add_dependencies(test-plugins opscope-onednn)
