add_library(opscope-marker MODULE marker/marker_plugin.cpp)
set_target_properties(opscope-marker PROPERTIES PREFIX "" OUTPUT_NAME marker
                                                LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

opscope_add_test(limits cases)
target_sources(test-limits PRIVATE ../formats/onnx_bytes.cpp)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)
target_link_libraries(test-limits PRIVATE PkgConfig::LIBZIP)
add_dependencies(test-limits opscope opscope-marker opscope-onednn)
