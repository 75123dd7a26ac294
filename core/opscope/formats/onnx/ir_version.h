#pragma once

#include <cstdint>

#include <opscope/ir/graph.h>

namespace opscope::onnx {

/// The version of the file format that brought nodes' metadata and functions' overloads.
inline constexpr std::int64_t kFirstIrWithMetadata = 10;

/// The oldest version of the file format that has this opset of the main domain, and the graph's types and functions.
/// Runtimes refuse versions newer than they know, so a file should state no more than it needs.
std::int64_t irVersionNeeded(const Graph& graph, int opset);

}  // namespace opscope::onnx
