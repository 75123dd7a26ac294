opscope_add_test(hlo_builder .)
add_dependencies(test-hlo_builder opscope-example-hlo)
