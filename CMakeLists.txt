cmake_minimum_required(VERSION 3.22)
project(opscope VERSION 0.1.0 DESCRIPTION "See and debug tensor graphs" LANGUAGES C CXX)

option(OPSCOPE_VIEWER "Build the Qt viewer" ON)
option(OPSCOPE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(OPSCOPE_WERROR "Treat compiler warnings as errors" OFF)
option(OPSCOPE_PRECOMPILE "Precompile common headers: a first build is faster, but ccache cannot keep it" OFF)
set(OPSCOPE_SANITIZE "" CACHE STRING "What to pass to -fsanitize=. With fuzzer-no-link among them, tests/fuzz is built for libFuzzer")

include(cmake/Toolchain.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(core)
foreach(part plugins viewer app resources)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${part}/CMakeLists.txt AND (OPSCOPE_VIEWER OR NOT part STREQUAL viewer))
    add_subdirectory(${part})
  endif()
endforeach()

# What a user runs: everything but the tests.
add_custom_target(opscope-programs)
add_dependencies(opscope-programs opscope opscope-example-cnn opscope-example-attention)
foreach(optional opscope-viewer opscope-onednn opscope-xsmm opscope-onnxruntime)
  if(TARGET ${optional})
    add_dependencies(opscope-programs ${optional})
  endif()
endforeach()

include(cmake/Install.cmake)

if(OPSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
