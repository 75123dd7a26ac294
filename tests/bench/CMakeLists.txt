# Benchmarks are run by hand on a quiet machine, and are not tests.
add_executable(opscope-bench-diff diff.cpp ../diff/edits.cpp)
set_target_properties(opscope-bench-diff PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(opscope-bench-diff PRIVATE opscope::opscope)

add_executable(opscope-bench-building building.cpp)
set_target_properties(opscope-bench-building PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(opscope-bench-building PRIVATE opscope::opscope)

add_executable(opscope-bench-conv-plans conv_plans.cpp)
set_target_properties(opscope-bench-conv-plans PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(opscope-bench-conv-plans PRIVATE opscope-xsmm-kernel)

add_executable(opscope-bench-memory memory.cpp)
set_target_properties(opscope-bench-memory PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(opscope-bench-memory PRIVATE opscope::opscope)

add_executable(opscope-bench-timing timing.cpp)
set_target_properties(opscope-bench-timing PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(opscope-bench-timing PRIVATE opscope::opscope)

if(TARGET opscope-onednn)
  add_executable(opscope-bench-mutations mutations.cpp mutations_faults.cpp)
  set_target_properties(opscope-bench-mutations PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  set_source_files_properties(mutations_faults.cpp PROPERTIES COMPILE_OPTIONS -O1)
  target_link_libraries(opscope-bench-mutations PRIVATE opscope::opscope)
  add_dependencies(opscope-bench-mutations opscope-onednn)
endif()

if(NOT TARGET opscope-widgets)
  return()
endif()
find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets)
add_executable(opscope-bench-frames frames.cpp)
set_target_properties(opscope-bench-frames PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(opscope-bench-frames PRIVATE opscope-widgets)
