add_library(opscope-fuzz-targets STATIC targets.cpp mutations.cpp)
target_link_libraries(opscope-fuzz-targets PUBLIC opscope::opscope)

# Every build compiles the entry points, so that they are linted. Only one with libFuzzer can link them.
add_library(opscope-fuzz-entry OBJECT fuzzer.cpp)
target_link_libraries(opscope-fuzz-entry PUBLIC opscope-fuzz-targets)

if(OPSCOPE_SANITIZE MATCHES fuzzer)
  foreach(part targets entry)
    target_compile_options(opscope-fuzz-${part} PRIVATE -O1 -fno-sanitize=fuzzer-no-link)
  endforeach()
  add_executable(opscope-fuzz)
  set_target_properties(opscope-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(opscope-fuzz PRIVATE opscope-fuzz-entry)
  target_link_options(opscope-fuzz PRIVATE -fsanitize=fuzzer)
endif()

opscope_add_test(fuzz checks)
target_include_directories(test-fuzz PRIVATE .)
target_link_libraries(test-fuzz PRIVATE opscope-fuzz-targets)
