set(names cnn attention hlo kernel compare)
set(sources record_cnn record_attention record_hlo check_kernel compare_model)
foreach(name source IN ZIP_LISTS names sources)
  add_executable(opscope-example-${name} examples/${source}.cpp)
  target_link_libraries(opscope-example-${name} PRIVATE opscope::opscope)
  opscope_relative_sources(opscope-example-${name})
  opscope_warnings(opscope-example-${name})
endforeach()

# Users build the example plugin by itself. Here it is only compiled, for the warnings and the linter.
add_library(opscope-example-plugin OBJECT examples/plugin/example_plugin.cpp)
target_link_libraries(opscope-example-plugin PRIVATE opscope::plugin)
opscope_warnings(opscope-example-plugin)
