#pragma once

#include <span>
#include <string>
#include <vector>

#include <opscope/tensor/lazy_tensor.h>

namespace opscope {

/// Opens an .npz or .npy file, told apart by content. The one tensor of an .npy is named after the file.
/// Elements stay on disk until they are loaded.
std::vector<NamedTensor> readTensorFile(const std::string& path);

/// Writes an .npz, whole or not at all, loading one tensor at a time. The same tensors give the same bytes.
/// A repeated name gets a suffix such as "_2". Floats that NumPy lacks become float32, and narrow integers 8 bits.
void writeNpz(const std::string& path, std::span<const NamedTensor> tensors);

/// Writes an .npy in the same way.
void writeNpy(const std::string& path, const Tensor& tensor);

}  // namespace opscope
