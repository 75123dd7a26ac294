#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include <opscope/base/file.h>
#include <opscope/base/function_ref.h>
#include <opscope/formats/onnx/onnx.pb.h>

namespace opscope::onnx {

/// Where one length-delimited field lies in a file.
struct FieldExtent {
    int number = 0;
    std::uint64_t tag = 0;    ///< The offset of its first byte.
    std::uint64_t begin = 0;  ///< The offset of its content.
    std::uint64_t end = 0;
    bool delimited = false;  ///< Else it is a number.

    std::uint64_t length() const { return end - begin; }
};

/// For each tensor whose data was left in the file, the field that holds it.
using SkippedData = std::unordered_map<const TensorProto*, FieldExtent>;

/// A small node of the main graph that was left in the file.
struct SkippedNode {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    int parsedBefore = 0;  ///< How many of the graph's parsed nodes come before it.
};

struct SkippedParts {
    SkippedData data;
    std::vector<SkippedNode> nodes;
};

/// Parses a model of any size, all but the data of its large tensors and the small nodes of its main graph.
SkippedParts scanModel(const InputFile& file, ModelProto& model);

/// Visits the parsed and the skipped nodes of a graph, which must lie in an arena, in the file's order. The skipped
/// ones take turns in one message, since holding them all costs more time than parsing them. A subgraph stays valid.
void forEachNode(const InputFile& file, const GraphProto& graph, std::span<const SkippedNode> skipped,
                 FunctionRef<void(const NodeProto&)> visit);

}  // namespace opscope::onnx
