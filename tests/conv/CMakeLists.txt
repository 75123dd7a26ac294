opscope_add_test(conv .)
target_link_libraries(test-conv PRIVATE nlohmann_json::nlohmann_json)
