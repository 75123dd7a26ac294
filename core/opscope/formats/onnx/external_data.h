#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include <opscope/tensor/lazy_tensor.h>

namespace opscope::onnx {

struct WeightsFile;

/// The weights files of one model.
///
/// A model is untrusted, so it can name only files under its own folder, also once links are followed. Where the
/// model is itself a link, as in a download cache, links may also lead into the folder that really holds it.
class ExternalData {
public:
    explicit ExternalData(std::string modelPath) : modelPath_(std::move(modelPath)) {}

    /// The tensor at `offset` of the file at `location`; an unavailable one if that is missing, short or refused.
    LazyTensor tensor(ElementType type, Shape shape, const std::string& location, std::uint64_t offset);

    /// The paths of the files named so far, sorted.
    std::vector<std::string> paths() const;

private:
    std::string modelPath_;
    std::unordered_map<std::string, std::shared_ptr<const WeightsFile>> files_;
};

}  // namespace opscope::onnx
