#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/ir/attribute.h>
#include <opscope/ir/id.h>
#include <opscope/ir/provenance.h>
#include <opscope/tensor/lazy_tensor.h>
#include <opscope/tensor/type.h>

namespace opscope {

/// The newest version of the main domain, ONNX's, whose meanings are known.
inline constexpr int kLatestOpset = 26;

struct Property {
    std::string key;
    std::string value;
    bool operator==(const Property&) const = default;
};

/// What a file says of a thing beyond its meaning, kept so that exporting loses nothing.
struct Annotations {
    std::string doc;
    std::vector<Property> properties;
    std::string unknownFields;  ///< In the wire format of the file that it came from.
};

struct Opset {
    std::string domain;
    int version = 0;
};

struct Node {
    std::string name;    ///< A label: it may repeat or be empty.
    std::string domain;  ///< Empty for ONNX's.
    std::string op;
    std::string overload;
    int version = kLatestOpset;    ///< Of its domain, as imported by the model or the enclosing function.
    std::vector<ValueId> inputs;   ///< An omitted optional operand is ValueId().
    std::vector<ValueId> outputs;  ///< Likewise an unwanted result.
    Attributes attributes;
    BlockId block;
    DebugId debug = 0;
    Annotations annotations;

    std::vector<ValueId> captures;  ///< Set by seal(): values from outside that its subgraphs read, sorted.
};

/// An edge's source: a node's result, a block's input or a weight.
struct Value {
    std::string name;   ///< A label, like a node's.
    Type declared;      ///< What the file says; see inferTypes() for what follows from the ops.
    LazyTensor weight;  ///< On a block's input, this is a default that a feed overrides.
    BlockId block;
    DebugId debug = 0;  ///< Of an input or weight. A result's provenance is its producer's.
    Annotations annotations;

    NodeId producer;                ///< Set by addNode().
    std::vector<NodeId> consumers;  ///< Set by seal(): nodes that read or capture it, sorted, each once.
};

/// A list of nodes with inputs and outputs: the main graph, a subgraph, or a function's body.
struct Block {
    std::string name;
    std::vector<ValueId> inputs;
    std::vector<ValueId> outputs;  ///< May repeat, and may be inputs, weights or captured values.
    std::vector<NodeId> nodes;     ///< After seal(), in execution order.
    Annotations annotations;

    NodeId owner;  ///< Set by seal(): the node that has this subgraph as an attribute.
};

struct Function {
    std::string domain;
    std::string name;
    std::string overload;
    BlockId body;
    Attributes parameters;  ///< With their defaults; of kind None where there is no default.
    std::vector<Opset> opsets;
};

/// Facts about a model as a whole.
struct ModelInfo {
    std::string format;  ///< Where the graph was first read from: "onnx", "builder".
    std::string producer;
    std::string producerVersion;
    std::string domain;
    std::int64_t modelVersion = 0;
    std::int64_t irVersion = 0;
    std::vector<Opset> opsets;
    Annotations annotations;
};

/// A tensor program. It is built, sealed, and from then on shared as a constant.
struct Graph {
    static constexpr BlockId kMain{0};

    Graph();  ///< With an empty main block.
    Graph(const Graph& other);
    Graph(Graph&& other) noexcept;
    Graph& operator=(const Graph& other);
    Graph& operator=(Graph&& other) noexcept;
    ~Graph();

    ModelInfo info;
    std::vector<Node> nodes;  ///< Of every block.
    std::vector<Value> values;
    std::vector<Block> blocks;
    std::vector<Function> functions;
    Provenance provenance;

    const Node& operator[](NodeId id) const { return nodes[id.index()]; }
    const Value& operator[](ValueId id) const { return values[id.index()]; }
    const Block& operator[](BlockId id) const { return blocks[id.index()]; }
    Node& operator[](NodeId id) { return nodes[id.index()]; }
    Value& operator[](ValueId id) { return values[id.index()]; }
    Block& operator[](BlockId id) { return blocks[id.index()]; }
    const Block& main() const { return blocks.front(); }
    Block& main() { return blocks.front(); }

    BlockId addBlock(std::string name = {});
    ValueId addValue(BlockId block, std::string name, Type declared = {});
    ValueId addInput(BlockId block, std::string name, Type declared);
    ValueId addWeight(BlockId block, std::string name, LazyTensor weight);

    /// Appends `node` to its block, or to the main one if it names none. Its outputs must already exist.
    NodeId addNode(Node node);

    /// Fills in owners, captures and consumers, and sorts each block's nodes, moving as few as it can.
    /// Throws for an id out of range, a value with no source or out of scope, a cycle, a recursive function,
    /// or nesting past the limit. It may be called again after more edits.
    void seal();

    /// The function that `node` calls, if it does.
    const Function* calledFunction(const Node& node) const;
};

/// Calls `visit` with each operand that is present, then with each capture. A value may come more than once.
template <class Visit>
void forEachRead(const Node& node, const Visit& visit) {
    for (const ValueId input : node.inputs) {
        if (input) visit(input);
    }
    for (const ValueId captured : node.captures) visit(captured);
}

/// The blocks that a node has as attributes.
std::vector<BlockId> subgraphsOf(const Node& node);

/// The main block's inputs that have no default, and so must be fed.
std::vector<ValueId> requiredInputs(const Graph& graph);

}  // namespace opscope
