set(working_folder ${PROJECT_SOURCE_DIR})  # Where its relative source paths lead from, wherever the build is.
opscope_add_test(builder .)
opscope_relative_sources(test-builder)
add_dependencies(test-builder opscope-example-cnn)
# Call stacks are read from the debug information.
set_source_files_properties(debug_info_test.cpp PROPERTIES COMPILE_OPTIONS -gdwarf-4)
