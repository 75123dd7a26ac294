#pragma once

#include <span>
#include <string>
#include <vector>

#include <opscope/tensor/lazy_tensor.h>

namespace opscope {

/// Opens tensors in any of these forms, told apart by content:
/// - an .npz, a safetensors file or a folder of .npy files, whose elements stay on disk until they are loaded;
/// - an .npy, or an ONNX TensorProto, which is named after the file unless it has a name;
/// - Polygraphy's JSON, of which only the first runner and iteration are read: `warnings` is told of others;
/// - the inputs in an ONNX test_data_set_N folder, in their order. Their names may be empty.
std::vector<NamedTensor> readTensorFile(const std::string& path, std::vector<Diagnostic>* warnings = nullptr);

/// Writes an .npz, whole or not at all, loading one tensor at a time. The same tensors give the same bytes.
/// A repeated name gets a suffix such as "_2". Floats that NumPy lacks become float32, and narrow integers 8 bits.
void writeNpz(const std::string& path, std::span<const NamedTensor> tensors);

/// Writes an .npy in the same way.
void writeNpy(const std::string& path, const Tensor& tensor);

}  // namespace opscope
