#pragma once

#include <string>
#include <string_view>

#include <opscope/tensor/datum.h>
#include <opscope/tensor/lazy_tensor.h>

namespace opscope {

/// Reads a .pb file of ONNX's test data. Nothing in such a file tells its kind, so `declared` does: it is a
/// SequenceProto for a sequence, an OptionalProto for an optional, and otherwise a TensorProto.
/// Tensors keep the element type and shape that they are stored with.
Datum readOnnxDatum(const std::string& path, const Type& declared);

bool looksLikeOnnxTensor(std::string_view start);

/// Reads a TensorProto file. The name is the stored one, which may be empty.
NamedTensor readOnnxTensor(const std::string& path);

}  // namespace opscope
