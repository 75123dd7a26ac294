add_subdirectory(onednn)
add_subdirectory(onnxruntime)
