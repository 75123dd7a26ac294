#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <opscope/base/file.h>
#include <opscope/formats/onnx/onnx.pb.h>
#include <opscope/tensor/lazy_tensor.h>

namespace opscope {
class Progress;
}

namespace opscope::onnx {

/// Fills in a model's tensors. Large ones wait until the rest is written, which settles where there is room for them.
class TensorWriter {
public:
    /// `proto` must stay where it is until embed() or stream().
    void add(const LazyTensor& tensor, TensorProto& proto);

    /// At least as many bytes as embed() adds to the model.
    std::uint64_t waitingBytes() const { return waitingBytes_; }

    void embed(Progress* progress);

    /// Writes the waiting tensors to `file`, one in memory at a time. The model will call that file `location`.
    void stream(OutputFile& file, const std::string& location, Progress* progress);

private:
    std::vector<std::pair<LazyTensor, TensorProto*>> waiting_;
    std::uint64_t waitingBytes_ = 0;
};

}  // namespace opscope::onnx
