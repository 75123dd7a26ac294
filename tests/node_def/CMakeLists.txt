opscope_add_test(node_def .)
add_dependencies(test-node_def opscope-onednn opscope-example-kernel)
add_test(NAME node_def.Example COMMAND opscope-example-kernel)
