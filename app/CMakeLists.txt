find_package(CLI11 REQUIRED)

opscope_sources(sources .)
list(FILTER sources EXCLUDE REGEX "viewer_main\\.cpp$")
add_executable(opscope ${sources})
target_link_libraries(opscope PRIVATE opscope::opscope CLI11::CLI11)
opscope_warnings(opscope)
opscope_precompile(opscope)
