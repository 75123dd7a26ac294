#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <opscope/tensor/lazy_tensor.h>

namespace opscope {

bool isFolder(const std::string& path);

/// Whether `path` is a folder like ONNX's test_data_set_0: one with files named input_N.pb or output_N.pb.
bool isOnnxTestFolder(const std::string& path);

/// The paths of such a folder's files for `role`, "input" or "output", by number. Throws if a number is skipped.
std::vector<std::string> onnxTestFiles(const std::string& folder, std::string_view role);

/// The part of readTensorFile() for a folder.
std::vector<NamedTensor> readTensorFolder(const std::string& folder, std::vector<Diagnostic>& warnings);

}  // namespace opscope
