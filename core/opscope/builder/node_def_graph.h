#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/builder/node_def.h>
#include <opscope/eval/interpreter.h>
#include <opscope/tensor/memory_format.h>

namespace opscope {

/// An input or output whose description holds together.
struct NodeBuffer {
    std::string title;  ///< "input 0 ('x')".
    DataType dataType;
    StoredLayout layout;
    Tensor stored;  ///< The caller's memory. No tensor for an omitted input.
};

/// A NodeDef as a graph of one node over logical tensors, which may share the caller's memory.
/// The first input is fed. The others are weights, as backends want a convolution's filter or a Reshape's shape to be.
struct NodeGraph {
    std::shared_ptr<const Graph> graph;
    Feeds feeds;
    std::vector<NodeBuffer> inputs;
    std::vector<NodeBuffer> outputs;  ///< In the order of the graph's.
    bool hasReference = false;
};

/// Throws, naming the caller's line, if a buffer or attribute is ill described, or if they do not suit a standard op.
NodeGraph graphOf(const NodeDef& node);

/// Throws if the op gives a type that the buffer cannot hold.
void requireFit(const NodeBuffer& output, const Type& given);

/// "Relu 'act', from test.cpp:12 in main".
std::string describeNodeDef(const NodeDef& node);

/// "3 padding slots are not zero: the first, at stored [0, 1, 0, 0, 4], is 0.5". Nothing if all are.
std::optional<std::string> describeDirtyPadding(const StoredLayout& layout, const Tensor& stored);

}  // namespace opscope
