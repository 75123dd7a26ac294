# Graphviz reads the DOT files back.
pkg_check_modules(GRAPHVIZ REQUIRED IMPORTED_TARGET libgvc libcgraph)
opscope_add_test(report .)
target_link_libraries(test-report PRIVATE PkgConfig::GRAPHVIZ)
