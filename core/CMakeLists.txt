find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
pkg_check_modules(OPSCOPE_NEEDS REQUIRED IMPORTED_TARGET ${OPSCOPE_PKG_MODULES})

# The headers that a backend needs. A plugin links nothing of ours.
add_library(opscope-plugin INTERFACE)
add_library(opscope::plugin ALIAS opscope-plugin)
target_include_directories(opscope-plugin INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_features(opscope-plugin INTERFACE cxx_std_20)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB_RECURSE schemas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.proto)
set(messages)
foreach(schema ${schemas})
  string(REGEX REPLACE "\\.proto$" ".pb" stem ${generated}/${schema})
  add_custom_command(OUTPUT ${stem}.cc ${stem}.h DEPENDS ${schema} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                     COMMAND protobuf::protoc --cpp_out=${generated} ${schema})
  list(APPEND messages ${stem}.cc)
endforeach()
set_source_files_properties(${messages} PROPERTIES COMPILE_OPTIONS -w)

opscope_sources(sources opscope)
add_library(opscope-core STATIC ${sources} ${messages})
add_library(opscope::opscope ALIAS opscope-core)
set_target_properties(opscope-core PROPERTIES OUTPUT_NAME opscope)
set_source_files_properties(opscope/base/version.cpp PROPERTIES COMPILE_DEFINITIONS "OPSCOPE_VERSION=\"${PROJECT_VERSION}\"")
set_source_files_properties(opscope/base/installation.cpp PROPERTIES COMPILE_DEFINITIONS "${OPSCOPE_LAYOUT_DEFINITIONS}")
# GCC keeps backtrace.h among its own headers, where Clang and its tools do not look.
execute_process(COMMAND gcc -print-file-name=include OUTPUT_VARIABLE gcc_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
if(EXISTS ${gcc_headers}/backtrace.h)
  set_source_files_properties(opscope/ir/call_stack.cpp PROPERTIES COMPILE_OPTIONS -idirafter${gcc_headers})
endif()
target_include_directories(opscope-core SYSTEM PRIVATE ${generated})
# OpenBLAS is not linked: it is loaded on the first matrix product (see ops/linear/gemm.cpp).
target_link_libraries(opscope-core
  PUBLIC opscope::plugin fmt::fmt Threads::Threads
  PRIVATE protobuf::libprotobuf $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::OPSCOPE_NEEDS
          -lbacktrace ${CMAKE_DL_LIBS})
# <fmt/core.h> compiles faster than <fmt/format.h>. From fmt 12.2 on, it has fmt::format only when asked.
if(NOT fmt_VERSION OR fmt_VERSION VERSION_GREATER_EQUAL 12)
  target_compile_definitions(opscope-core PUBLIC $<BUILD_INTERFACE:FMT_DEPRECATED_HEAVY_CORE>)
endif()
# Whatever links the library learns where this build's plugins are, unless it is made to be installed.
opscope_add_location(${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set(stays "$<NOT:$<BOOL:$<TARGET_PROPERTY:OPSCOPE_RELOCATABLE>>>")
target_link_libraries(opscope-core INTERFACE "$<BUILD_INTERFACE:$<${stays}:opscope-location>>"
                                             "$<BUILD_INTERFACE:$<${stays}:$<TARGET_OBJECTS:opscope-location>>>")
opscope_warnings(opscope-core)
opscope_precompile(opscope-core)
if(OPSCOPE_SANITIZE MATCHES fuzzer)
  # Tracing comparisons guides a fuzzer through a parser, and would only slow the arithmetic down.
  list(FILTER sources EXCLUDE REGEX "/opscope/(formats|trace)/")
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)
endif()
