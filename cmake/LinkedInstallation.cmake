# libopscope.a is the same file in a build tree and wherever it is installed, so it cannot hold the path of its plugins.
# This makes a target, opscope-location, whose one object does. `programs` is the folder of the `opscope` program.
function(opscope_add_location programs)
  set(opscope_programs "${programs}")
  set(source "${CMAKE_CURRENT_BINARY_DIR}/opscope_location.cpp")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/linked_installation.cpp.in" "${source}" @ONLY)
  add_library(opscope-location OBJECT EXCLUDE_FROM_ALL "${source}")
  target_compile_features(opscope-location PRIVATE cxx_std_11)
  set_target_properties(opscope-location PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()
