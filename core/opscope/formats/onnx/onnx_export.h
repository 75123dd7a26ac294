#pragma once

#include <climits>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <opscope/base/error.h>
#include <opscope/ir/graph.h>
#include <opscope/tensor/datum.h>

namespace opscope {

class Progress;

/// A sealed graph as the bytes of an ONNX model, with its weights inside and its provenance as metadata.
/// Inputs and outputs keep their order. A value keeps its name unless that is empty or taken, a node unless it is
/// taken. Throws for what ONNX cannot express, and past protobuf's 2 GiB.
std::string serializeOnnx(const Graph& graph);

/// The bytes of a .pb file of ONNX's test data: a TensorProto, SequenceProto or OptionalProto.
std::string serializeOnnxDatum(const Datum& datum, const std::string& name);

struct OnnxSaveOptions {
    /// In bytes. A model that would be larger has its weights in a second file. The default is protobuf's limit.
    std::uint64_t largestFile = INT_MAX;

    /// Called with each path before anything is written to it. It throws to refuse, as for a file that is being read.
    std::function<void(const std::string&)> checkPath;
    Progress* progress = nullptr;
};

struct SavedOnnx {
    std::string dataPath;  ///< The model's path with ".data" added, or empty if the weights are inside.
    std::vector<Diagnostic> warnings;
};

/// Writes what serializeOnnx() gives, at any size. No file is replaced until both are complete.
SavedOnnx saveOnnx(const Graph& graph, const std::string& path, const OnnxSaveOptions& options = {});

}  // namespace opscope
