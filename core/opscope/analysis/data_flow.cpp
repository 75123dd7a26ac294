#include <opscope/analysis/data_flow.h>
#include <opscope/ops/registry.h>

namespace opscope {

void forEachDataRead(const Node& node, FunctionRef<void(ValueId)> visit) {
    const OpDef* op = OpRegistry::global().find(node);
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i] && (op == nullptr || !op->typeOnly.contains(i))) visit(node.inputs[i]);
    }
    for (const ValueId captured : node.captures) visit(captured);
}

std::vector<bool> valuesThatVary(const Graph& graph) {
    std::vector<bool> varies(graph.values.size());
    for (std::size_t index = 0; index < varies.size(); ++index)
        varies[index] = !graph.values[index].weight && !graph.values[index].producer;
    for (const NodeId id : graph.main().nodes) {
        bool any = false;
        forEachDataRead(graph[id], [&](ValueId read) { any = any || varies[read.index()]; });
        for (const ValueId output : graph[id].outputs) {
            if (output) varies[output.index()] = any;
        }
    }
    return varies;
}

}  // namespace opscope
