find_package(CLI11 REQUIRED)

opscope_sources(sources .)
list(FILTER sources EXCLUDE REGEX "viewer_main\\.cpp$")
add_executable(opscope ${sources})
target_link_libraries(opscope PRIVATE opscope::opscope CLI11::CLI11)
opscope_warnings(opscope)
opscope_precompile(opscope)
# Parsing a command line takes no time, and optimising CLI11 takes a lot.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
