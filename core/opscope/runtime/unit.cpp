#include <algorithm>

#include <fmt/core.h>

#include <opscope/runtime/recorder.h>
#include <opscope/runtime/unit.h>

namespace opscope {
namespace {

bool dequantisesConstant(const Node& node, const GraphTypes& types) {
    return node.op == "DequantizeLinear" && std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId value) {
               return !value || types.facts[value.index()].constant;
           });
}

}  // namespace

bool canCrossToBackend(const Type& type) {
    return type.kind == TypeKind::Unknown || (type.isTensor() && type.element != ElementType::String);
}

Unit::Unit(const Graph& graph, const GraphTypes& types, std::vector<NodeId> members, Recorder& recorder)
    : graph(graph), types(types), recorder(recorder), nodes(std::move(members)) {
    std::vector<NodeId> sorted = nodes;
    std::sort(sorted.begin(), sorted.end());
    // A reader inside a subgraph is stood for by the node that owns it, which is a consumer too.
    const auto readOutside = [&](NodeId reader) {
        return graph[reader].block == Graph::kMain && !std::binary_search(sorted.begin(), sorted.end(), reader);
    };
    const std::vector<ValueId>& results = graph.main().outputs;
    for (const NodeId id : nodes) {
        forEachRead(graph[id], [&](ValueId value) {
            const bool constant = static_cast<bool>(types.facts[value.index()].constant);
            const Port port{static_cast<std::uint32_t>(constant ? OPSCOPE_VALUE_CONSTANT : OPSCOPE_VALUE_INPUT)};
            if (ports.try_emplace(value.index(), port).second && !constant) inputs.push_back(value);
        });
        for (const ValueId value : graph[id].outputs) {
            if (!value) continue;
            std::uint32_t& flags = ports[value.index()].flags;
            const std::vector<NodeId>& readers = graph[value].consumers;
            if (std::any_of(readers.begin(), readers.end(), readOutside) ||
                std::find(results.begin(), results.end(), value) != results.end()) {
                flags |= OPSCOPE_VALUE_OUTPUT;
                outputs.push_back(value);
            }
            if (recorder.forces(value) && canCrossToBackend(types[value])) flags |= OPSCOPE_VALUE_OBSERVED;
        }
    }
    for (auto& [index, port] : ports) {
        for (const Dim& dim : types.facts[index].type.dims.value_or(Dims())) {
            port.dims.push_back(dim.isConstant() ? dim.value() : -1);
        }
    }
}

Unit::Port& Unit::port(std::uint32_t value) {
    const auto found = ports.find(value);
    if (found == ports.end()) fail(fmt::format("the backend asked for value {}, which is not in its unit", value));
    return found->second;
}

Graph Unit::extract() const {
    Graph part;
    part.info = {.format = graph.info.format, .irVersion = graph.info.irVersion, .opsets = graph.info.opsets};
    std::map<ValueId, ValueId> values;
    std::vector<std::pair<BlockId, BlockId>> pending;  // Subgraphs and function bodies, and their copies.
    const auto copyBlock = [&](BlockId block) {
        return pending.emplace_back(block, part.addBlock(graph[block].name)).second;
    };
    const auto copyValue = [&](ValueId value, BlockId block) {
        if (!value) return value;
        const auto [entry, added] = values.try_emplace(value);
        if (!added) return entry->second;
        const Fact& fact = types.facts[value.index()];
        const bool outer = graph[value].block == Graph::kMain;
        entry->second =
            part.addValue(block, fmt::format("v{}", value.index()), outer ? fact.type : graph[value].declared);
        part[entry->second].weight = outer ? fact.constant : graph[value].weight;
        return entry->second;
    };
    const auto copyNode = [&](NodeId id, BlockId block) {
        Node node = graph[id];
        // What a subgraph captures belongs to the block that owns it, or to one further out.
        for (const ValueId captured : node.captures) copyValue(captured, block);
        for (ValueId& input : node.inputs) input = copyValue(input, block);
        for (ValueId& output : node.outputs) output = copyValue(output, block);
        for (const NamedAttribute& attribute : graph[id].attributes) {
            if (attribute.value.kind() == AttributeKind::Block)
                node.attributes.set(attribute.name, copyBlock(attribute.value.asBlock()));
        }
        node.name = fmt::format("n{}", id.index());
        node.block = block;
        node.debug = 0;
        node.annotations = {};
        part.addNode(std::move(node));
    };

    for (const ValueId input : inputs) part.main().inputs.push_back(copyValue(input, Graph::kMain));
    // A runtime picks its integer kernels by these nodes, and quantises afresh a weight that comes without one.
    for (const auto& [index, port] : ports) {
        const NodeId producer = graph.values[index].producer;
        if ((port.flags & OPSCOPE_VALUE_CONSTANT) == 0 || !producer || !dequantisesConstant(graph[producer], types))
            continue;
        copyNode(producer, Graph::kMain);
        part[values.at(ValueId(index))].weight = {};
    }
    for (const NodeId id : nodes) copyNode(id, Graph::kMain);
    for (const auto& [index, port] : ports) {
        if ((port.flags & (OPSCOPE_VALUE_OUTPUT | OPSCOPE_VALUE_OBSERVED)) != 0) {
            part.main().outputs.push_back(values.at(ValueId(index)));
        }
    }
    for (Function function : graph.functions) {
        function.body = copyBlock(function.body);
        part.functions.push_back(std::move(function));
    }
    while (!pending.empty()) {
        const auto [from, to] = pending.back();
        pending.pop_back();
        for (const ValueId input : graph[from].inputs) part[to].inputs.push_back(copyValue(input, to));
        for (const NodeId id : graph[from].nodes) copyNode(id, to);
        for (const ValueId output : graph[from].outputs) part[to].outputs.push_back(copyValue(output, to));
    }
    part.seal();
    return part;
}

}  // namespace opscope
