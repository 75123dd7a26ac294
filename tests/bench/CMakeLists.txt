# Benchmarks are run by hand on a quiet machine, and are not tests.
if(NOT TARGET opscope-widgets)
  return()
endif()
find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets)
add_executable(opscope-bench-frames frames.cpp)
set_target_properties(opscope-bench-frames PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(opscope-bench-frames PRIVATE opscope-widgets)
