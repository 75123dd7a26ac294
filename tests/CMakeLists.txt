find_package(GTest REQUIRED)
include(GoogleTest)

# Tests compile several times faster unoptimised, and the work is done in the library.
add_compile_options(-O0)

opscope_sources(support support)
add_library(opscope-test-support STATIC ${support})
target_include_directories(opscope-test-support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(opscope-test-support PUBLIC opscope::opscope GTest::gtest)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
                            "OPSCOPE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";OPSCOPE_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

# One program, test-<name>, from every source under the given folders. It runs in `working_folder`, if that is set.
function(opscope_add_test name)
  opscope_sources(sources ${ARGN})
  add_executable(test-${name} ${sources})
  set_target_properties(test-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(test-${name} PRIVATE opscope-test-support GTest::gtest_main)
  list(LENGTH sources count)
  if(count GREATER 3)
    opscope_precompile(test-${name} <gtest/gtest.h>)
  endif()
  gtest_discover_tests(test-${name} TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       WORKING_DIRECTORY "${working_folder}"
                       PROPERTIES TIMEOUT 300)
endfunction()

# A folder with needs of its own has a CMakeLists.txt; any other becomes one test program.
file(GLOB entries CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM entries support data)
foreach(entry ${entries})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${entry}/CMakeLists.txt)
    add_subdirectory(${entry})
  elseif(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${entry})
    opscope_add_test(${entry} ${entry})
  endif()
endforeach()
