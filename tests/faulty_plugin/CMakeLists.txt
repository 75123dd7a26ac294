# Kept out of the plugin folder, where `opscope backends` would list it.
opscope_add_plugin(faulty faulty_plugin.cpp)
set_target_properties(opscope-faulty PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
