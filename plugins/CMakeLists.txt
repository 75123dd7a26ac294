find_package(OpenMP REQUIRED COMPONENTS CXX)

add_subdirectory(common)
add_subdirectory(onednn)
add_subdirectory(xsmm)
add_subdirectory(onnxruntime)
