# Someone else's project. It uses an installed Opscope, or with -DOPSCOPE_CHECKOUT=FOLDER includes that one's sources.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 14)  # Linking Opscope must raise it.
set(root ${CMAKE_CURRENT_SOURCE_DIR}/../../..)

if(OPSCOPE_CHECKOUT)
  include(FetchContent)
  FetchContent_Declare(opscope SOURCE_DIR ${OPSCOPE_CHECKOUT})
  FetchContent_MakeAvailable(opscope)
  foreach(unasked opscope opscope-viewer opscope-help opscope-test-support)
    if(TARGET ${unasked})
      message(FATAL_ERROR "Including Opscope added ${unasked}")
    endif()
  endforeach()
else()
  find_package(opscope 0.0.1 REQUIRED)  # A later release serves those who ask for an earlier one.
  find_package(opscope REQUIRED COMPONENTS library plugin)
endif()

foreach(program record_cnn compare_model)
  add_executable(${program} ${root}/resources/examples/${program}.cpp)
  target_link_libraries(${program} PRIVATE opscope::opscope)
endforeach()

add_library(example MODULE ${root}/resources/examples/plugin/example_plugin.cpp)
target_link_libraries(example PRIVATE opscope::plugin)

# Each public header compiles alone.
find_package(GTest REQUIRED)
file(STRINGS ${root}/docs/api.md rows REGEX "^\\| `")
string(REGEX MATCHALL "[a-z_0-9]+/[a-z_0-9/]+\\.h" headers "${rows}")
set(sources)
foreach(header ${headers})
  file(CONFIGURE OUTPUT alone/${header}.cpp CONTENT "#include <opscope/${header}>\n")
  list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp)
endforeach()
add_library(headers OBJECT ${sources})
target_link_libraries(headers PRIVATE opscope::opscope GTest::gtest)

enable_testing()
add_test(NAME Record COMMAND record_cnn cnn.opscope)
add_test(NAME FindsThePluginsByName COMMAND compare_model cnn.opscope onednn)
add_test(NAME LoadsItsOwnPlugin COMMAND compare_model cnn.opscope $<TARGET_FILE:example>)
set_tests_properties(Record PROPERTIES FIXTURES_SETUP model)
set_tests_properties(FindsThePluginsByName LoadsItsOwnPlugin PROPERTIES FIXTURES_REQUIRED model)
