add_executable(opscope-node-tests node_tests.cpp)
set_target_properties(opscope-node-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(opscope-node-tests PRIVATE opscope::opscope)

add_test(NAME conformance.DebianNodeTests
         COMMAND opscope-node-tests /usr/share/libonnx-testdata/data/node
                 --departures=${CMAKE_CURRENT_SOURCE_DIR}/departures.txt --least=876)
set_tests_properties(conformance.DebianNodeTests PROPERTIES SKIP_RETURN_CODE 77)
