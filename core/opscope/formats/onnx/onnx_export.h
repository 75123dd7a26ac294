#pragma once

#include <string>

#include <opscope/ir/graph.h>

namespace opscope {

/// A sealed graph as the bytes of an ONNX model, with its weights inside.
/// Inputs and outputs keep their order. A value keeps its name unless that is empty or taken.
/// Throws for what ONNX cannot express, and past protobuf's 2 GiB.
std::string serializeOnnx(const Graph& graph);

}  // namespace opscope
