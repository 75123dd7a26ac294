#pragma once

#include <memory>

#include <opscope/formats/onnx/external_data.h>
#include <opscope/formats/onnx/model_scanner.h>
#include <opscope/tensor/lazy_tensor.h>

namespace opscope::onnx {

/// Turns the tensors of a scanned model into LazyTensors, which outlive the messages.
class TensorReader {
public:
    TensorReader(std::shared_ptr<const InputFile> file, SkippedData skipped);

    /// Throws if the data cannot be that of the stated type and shape.
    LazyTensor read(const TensorProto& proto);

    /// It loads as a dense tensor.
    LazyTensor read(const SparseTensorProto& proto);

    const ExternalData& external() const { return external_; }

private:
    LazyTensor readExternal(const TensorProto& proto, ElementType type, const Shape& shape);

    std::shared_ptr<const InputFile> file_;
    SkippedData skipped_;
    ExternalData external_;
};

}  // namespace opscope::onnx
