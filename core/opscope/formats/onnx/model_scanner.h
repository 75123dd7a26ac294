#pragma once

#include <cstdint>
#include <unordered_map>

#include <opscope/base/file.h>
#include <opscope/formats/onnx/onnx.pb.h>

namespace opscope::onnx {

/// Where one length-delimited field lies in a file.
struct FieldExtent {
    int number = 0;
    std::uint64_t tag = 0;    ///< The offset of its first byte.
    std::uint64_t begin = 0;  ///< The offset of its content.
    std::uint64_t end = 0;

    std::uint64_t length() const { return end - begin; }
};

/// For each tensor whose data was left in the file, the field that holds it.
using SkippedData = std::unordered_map<const TensorProto*, FieldExtent>;

/// Parses a model of any size, all but the data of its large tensors.
SkippedData scanModel(const InputFile& file, ModelProto& model);

}  // namespace opscope::onnx
