# A backend that builds by itself, against Opscope's installed headers:
#     cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
#     opscope compare model.onnx --backend build/example.so
cmake_minimum_required(VERSION 3.22)
project(opscope-example-plugin LANGUAGES CXX)

find_package(opscope 0.1 REQUIRED COMPONENTS plugin)

add_library(example MODULE example_plugin.cpp)
set_target_properties(example PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
target_link_libraries(example PRIVATE opscope::plugin)
