add_subdirectory(onednn)
