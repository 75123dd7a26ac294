#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <opscope/runtime/run.h>

namespace opscope::test {

/// x[batch, 4] -> "product" (MatMul) -> "sum" (Add x) -> "gate" (Sigmoid) -> "rectify" (Relu) -> "scores" (Softmax).
/// The faulty plugin takes the middle three. Nodes are numbered in that order.
struct SmallModel {
    SmallModel();
    std::shared_ptr<const Graph> graph;
    Feeds feeds;             ///< With batch 3.
    std::uint32_t gateLine;  ///< In small_model.cpp.

    ValueId result(std::size_t node) const { return graph->nodes[node].outputs[0]; }
};

std::string faultyPlugin();

/// Options that run the faulty plugin with this fault in this node.
RunOptions withFault(const std::string& fault, const std::string& node = "gate");

}  // namespace opscope::test
