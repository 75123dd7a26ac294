# Graphviz reads the DOT files back.
pkg_check_modules(GRAPHVIZ REQUIRED IMPORTED_TARGET libgvc libcgraph)
opscope_add_test(report .)
target_link_libraries(test-report PRIVATE PkgConfig::GRAPHVIZ)

# This test has Graphviz draw text, for which it and Fontconfig keep their configuration until the process ends.
file(CONFIGURE OUTPUT leaks.cmake CONTENT [[
set_tests_properties(report.Dot.KeepsNamesAsTextThroughGraphviz PROPERTIES ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
]])
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/leaks.cmake)
