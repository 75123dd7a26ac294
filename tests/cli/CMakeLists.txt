opscope_add_test(cli .)
target_link_libraries(test-cli PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(test-cli opscope-programs opscope-faulty)
