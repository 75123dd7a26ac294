# Compiler settings shared by every target.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(OPSCOPE_PLUGIN_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opscope)

find_program(OPSCOPE_CCACHE ccache)
if(OPSCOPE_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let every checkout share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
      CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime ${OPSCOPE_CCACHE})
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold OPSCOPE_HAVE_MOLD)
if(OPSCOPE_HAVE_MOLD AND PROJECT_IS_TOP_LEVEL)
  add_link_options(-fuse-ld=mold)
endif()

# Contracting a*b+c into one instruction would make the reference's results depend on the processor.
add_compile_options(-ffp-contract=off -fopenmp-simd -fno-semantic-interposition)

if(OPSCOPE_SANITIZE)
  add_compile_options(-fsanitize=${OPSCOPE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${OPSCOPE_SANITIZE})
  # The library's own checks catch an index past the size but within the capacity, and an empty optional.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

# Precompiles the standard headers that most sources use, and the given ones.
function(opscope_precompile target)
  if(OPSCOPE_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE <algorithm> <cmath> <functional> <map> <memory> <numeric> <set>
                              <unordered_map> <fmt/core.h> <opscope/ir/graph.h> ${ARGN})
  endif()
endfunction()

function(opscope_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wnon-virtual-dtor
                         -Wno-missing-field-initializers $<$<BOOL:${OPSCOPE_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC reports these inside its own standard library once std::string and std::vector are inlined.
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
  endif()
endfunction()

# Makes what a program records name its sources from the checkout's root. Otherwise an object from the compiler cache
# would name the checkout that first built it.
function(opscope_relative_sources target)
  target_compile_options(${target} PRIVATE -fmacro-prefix-map=../= -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
endfunction()

# Sets `variable` to the C++ sources and headers under the given folders.
function(opscope_sources variable)
  set(patterns)
  foreach(folder ${ARGN})
    list(APPEND patterns ${folder}/*.cpp ${folder}/*.h)
  endforeach()
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# A backend: one shared library, which `opscope` finds by its name.
function(opscope_add_plugin name)
  add_library(opscope-${name} MODULE ${ARGN})
  set_target_properties(opscope-${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} CXX_VISIBILITY_PRESET hidden
                        LIBRARY_OUTPUT_DIRECTORY ${OPSCOPE_PLUGIN_DIRECTORY})
  target_link_libraries(opscope-${name} PRIVATE opscope::plugin)
  opscope_warnings(opscope-${name})
endfunction()
