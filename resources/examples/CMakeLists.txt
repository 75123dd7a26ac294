# The examples build by themselves, against an installed Opscope:
#     cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(opscope-examples LANGUAGES CXX)

find_package(opscope 0.1 REQUIRED)

foreach(example record_cnn record_attention record_hlo check_kernel compare_model)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE opscope::opscope)
endforeach()
