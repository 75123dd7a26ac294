#include <utility>

#include <opscope/ir/graph.h>

namespace opscope {

Graph::Graph() : blocks(1) {}
Graph::Graph(const Graph& other) = default;
Graph::Graph(Graph&& other) noexcept = default;
Graph& Graph::operator=(const Graph& other) = default;
Graph& Graph::operator=(Graph&& other) noexcept = default;
Graph::~Graph() = default;

BlockId Graph::addBlock(std::string name) {
    blocks.push_back({.name = std::move(name)});
    return BlockId(blocks.size() - 1);
}

ValueId Graph::addValue(BlockId block, std::string name, Type declared) {
    values.push_back({.name = std::move(name), .declared = std::move(declared), .block = block});
    return ValueId(values.size() - 1);
}

ValueId Graph::addInput(BlockId block, std::string name, Type declared) {
    const ValueId id = addValue(block, std::move(name), std::move(declared));
    (*this)[block].inputs.push_back(id);
    return id;
}

ValueId Graph::addWeight(BlockId block, std::string name, LazyTensor weight) {
    const ValueId id = addValue(block, std::move(name), Type::fixed(weight.type(), weight.shape()));
    (*this)[id].weight = std::move(weight);
    return id;
}

NodeId Graph::addNode(Node node) {
    const NodeId id(nodes.size());
    if (!node.block) node.block = kMain;
    for (const ValueId output : node.outputs) {
        if (output) values.at(output.index()).producer = id;
    }
    blocks.at(node.block.index()).nodes.push_back(id);
    nodes.push_back(std::move(node));
    return id;
}

const Function* Graph::calledFunction(const Node& node) const {
    for (const Function& function : functions) {
        if (function.name == node.op && function.domain == node.domain && function.overload == node.overload) {
            return &function;
        }
    }
    return nullptr;
}

std::vector<BlockId> subgraphsOf(const Node& node) {
    std::vector<BlockId> found;
    for (const NamedAttribute& attribute : node.attributes) {
        if (attribute.value.kind() == AttributeKind::Block) found.push_back(attribute.value.asBlock());
        if (attribute.value.kind() != AttributeKind::List) continue;
        for (const Attribute& item : attribute.value.asList()) {
            if (item.kind() == AttributeKind::Block) found.push_back(item.asBlock());
        }
    }
    return found;
}

std::vector<ValueId> requiredInputs(const Graph& graph) {
    std::vector<ValueId> required = graph.main().inputs;
    std::erase_if(required, [&](ValueId input) { return static_cast<bool>(graph[input].weight); });
    return required;
}

}  // namespace opscope
