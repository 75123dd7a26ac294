#include <algorithm>

#include <opscope/base/hash.h>
#include <opscope/layout/wiring.h>

namespace opscope {
namespace {

using namespace ingredient;

struct Source {
    NodeId producer;
    std::uint8_t ingredients = kData;
    bool constant = false;
};

bool isCounting(ElementType type) {
    return type == ElementType::Int64 || type == ElementType::Int32 || type == ElementType::Bool;
}

std::uint8_t ingredientsOf(const LazyTensor& constant) {
    const Shape& shape = constant.shape();
    const bool single = std::all_of(shape.begin(), shape.end(), [](std::int64_t size) { return size == 1; });
    return single || isCounting(constant.type()) ? 0 : kWeight;
}

bool isOp(const Node& node, std::string_view op) {
    return node.op == op && node.domain.empty();
}

bool isConstant(const Node& node) {
    return isOp(node, "Constant") || (node.op == "constant" && node.domain == "stablehlo");
}

/// The ingredients of a node's results, given those of all that it reads.
std::uint8_t resultOf(const Node& node, std::uint8_t read) {
    if (isOp(node, "Shape") || isOp(node, "Size")) return kShape;
    if (isConstant(node)) {
        const Attribute* value = node.attributes.find("value");
        return value && value->kind() == AttributeKind::Tensor ? ingredientsOf(value->asTensor()) : 0;
    }
    // Indices into a table of weights give data, as in an embedding.
    return (read & kWeight) != 0 && (read & (kShape | kIndex)) != 0 ? kData : read;
}

}  // namespace

Wiring::Wiring(const Graph& graph) : entries_(graph.nodes.size()) {
    std::vector<Source> sources(graph.values.size());
    for (const ValueId input : graph.main().inputs) {
        if (isCounting(graph[input].declared.element)) sources[input.index()].ingredients = kIndex;
    }
    // Results are noted from their nodes, so that only the few other values need be looked at.
    const auto sourceOf = [&](ValueId id) {
        if (sources[id.index()].producer) return sources[id.index()];
        const Value& value = graph[id];
        if (value.producer) return Source{value.producer};
        return value.weight ? Source{{}, ingredientsOf(value.weight), true} : sources[id.index()];
    };
    producers_.reserve(2 * graph.nodes.size());
    for (const Block& block : graph.blocks) {
        for (const NodeId id : block.nodes) {
            const Node& node = graph[id];
            Entry& entry = entries_[id.index()];
            entry = {.op = hashText(node.op),
                     .scope = graph.provenance.origin(node.debug).scope,
                     .block = node.block,
                     .first = static_cast<std::uint32_t>(producers_.size()),
                     .constant = isConstant(node) && node.inputs.empty(),
                     .nests = graph.calledFunction(node) != nullptr || !subgraphsOf(node).empty()};
            std::uint8_t read = entry.nests ? kData : 0;
            const auto take = [&](ValueId value, std::uint32_t& count) {
                if (!value) return;
                const Source source = sourceOf(value);
                const bool typeOnly = isOp(node, "CastLike") && value != node.inputs.front();
                read |= typeOnly ? kShape : source.ingredients;
                if (isOp(node, "Identity") && node.inputs.size() == 1) entry.constant = source.constant;
                if (!source.producer) return;
                producers_.push_back(source.producer);
                ++count;
            };
            for (const ValueId input : node.inputs) take(input, entry.operands);
            for (const ValueId captured : node.captures) take(captured, entry.captures);
            entry.ingredients = resultOf(node, read);
            for (const ValueId output : node.outputs) {
                if (output) sources[output.index()] = {id, entry.ingredients, entry.constant};
            }
        }
    }
    for (const Block& block : graph.blocks) {
        for (const ValueId output : block.outputs) {
            if (const NodeId producer = graph[output].producer) entries_[producer.index()].result = true;
        }
    }
}

}  // namespace opscope
