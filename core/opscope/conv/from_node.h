#pragma once

#include <opscope/conv/params.h>
#include <opscope/eval/inference.h>

namespace opscope {

/// Whether the node is a convolution, or expands into one.
bool isConvolution(const Graph& graph, NodeId node);

/// Throws if the node is no convolution, or if its shapes are not known.
conv::ConvParams convParamsOf(const Graph& graph, const GraphTypes& types, NodeId node);

}  // namespace opscope
