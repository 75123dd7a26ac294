#include <algorithm>
#include <set>

#include <fmt/core.h>

#include <opscope/analysis/compare/regions.h>
#include <opscope/analysis/data_flow.h>
#include <opscope/ir/bodies.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

constexpr std::size_t kWidestCut = 4;

}  // namespace

Observations::Observations(const Trace& trace)
    : graph_(*trace.graph),
      main_(graph_.values.size()),
      position_(graph_.nodes.size()),
      onReference_(graph_.nodes.size()) {
    for (const ObservedValue& value : trace.values) {
        if (value.data)
            (value.instance.empty() ? main_[value.value.index()] : nested_[{value.instance, value.value}]) = &value;
    }
    for (const Block& block : graph_.blocks) {
        for (std::size_t step = 0; step < block.nodes.size(); ++step) position_[block.nodes[step].index()] = step;
    }
    if (!trace.run) return;
    for (const NodeId node : trace.run->fallbackNodes) onReference_[node.index()] = true;
    for (const NodeId node : trace.run->foldedNodes) onReference_[node.index()] = true;
}

const ObservedValue* Observations::find(ValueId value, const Instance& instance) const {
    if (instance.empty()) return main_[value.index()];
    const auto found = nested_.find({instance, value});
    return found != nested_.end() ? found->second : nullptr;
}

void Observations::forget(const ObservedValue& observed) {
    if (observed.instance.empty()) main_[observed.value.index()] = nullptr;
    nested_.erase({observed.instance, observed.value});
}

std::vector<const ObservedValue*> Observations::inside(NodeId node) const {
    std::vector<const ObservedValue*> values;
    for (auto at = nested_.lower_bound({{{node, INT64_MIN}}, ValueId(0)});
         at != nested_.end() && at->first.first.front().node == node; ++at) {
        if (at->second->producer == Producer::Backend && graph_[at->second->value].producer)
            values.push_back(at->second);
    }
    return values;
}

/// A body's input comes from the caller's operand, or from the trip before.
void Observations::addSources(const Place& input, std::vector<Place>& sources) const {
    const auto& [instance, value] = input;
    const Node& caller = graph_[instance.back().node];
    const Block& body = graph_[graph_[value].block];
    const auto slot =
        static_cast<std::size_t>(std::find(body.inputs.begin(), body.inputs.end(), value) - body.inputs.begin());
    const Instance outer(instance.begin(), instance.end() - 1);
    Instance before = instance;
    const bool again = before.back().iteration-- > 0;
    if (!iterates(graph_, caller) || caller.op == "Loop") {
        if (again && slot >= 1 && slot <= body.outputs.size()) sources.emplace_back(before, body.outputs[slot - 1]);
        if (!again && slot < caller.inputs.size()) sources.emplace_back(outer, caller.inputs[slot]);
        return;
    }
    for (const ValueId operand : caller.inputs) sources.emplace_back(outer, operand);
    if (again && slot < body.outputs.size()) sources.emplace_back(before, body.outputs[slot]);
}

std::vector<NodeId> Observations::regionOf(ValueId value, const Instance& instance) const {
    const NodeId last = graph_[value].producer;
    std::set<std::pair<Instance, NodeId>> visited;
    std::set<Place> entered;
    std::map<NodeId, std::size_t> depths;
    std::vector<Place> open;
    const auto visit = [&](NodeId node, const Instance& where) {
        if (!visited.emplace(where, node).second) return;
        depths[node] = where.size();
        forEachRead(graph_[node], [&](ValueId operand) { open.emplace_back(where, operand); });
    };
    visit(last, instance);
    while (!open.empty()) {
        Place place = std::move(open.back());
        open.pop_back();
        auto& [where, operand] = place;
        if (!operand) continue;
        // A captured value belongs to the instance of the block that made it.
        while (!where.empty() && graph_.calledFunction(graph_[where.back().node]) == nullptr &&
               graph_[graph_[operand].block].owner != where.back().node)
            where.pop_back();
        if (find(operand, where) != nullptr) continue;
        if (graph_[operand].producer) {
            visit(graph_[operand].producer, where);
        } else if (!where.empty() && !graph_[operand].weight && entered.insert(place).second) {
            if (!onReference_[where.front().node.index()]) depths[where.back().node] = where.size() - 1;
            addSources(place, open);
        }
    }
    std::vector<NodeId> region;
    region.reserve(depths.size());
    for (const auto& [node, depth] : depths) region.push_back(node);
    const auto order = [&](NodeId node) { return std::tuple(node == last, depths.at(node), position_[node.index()]); };
    std::stable_sort(region.begin(), region.end(), [&](NodeId a, NodeId b) { return order(a) < order(b); });
    return region;
}

OpCategory categoryOf(const Graph& graph, const Node& node) {
    if (graph.calledFunction(node) != nullptr) return OpCategory::ControlFlow;
    const OpDef* op = OpRegistry::global().find(node);
    return op != nullptr ? op->category : OpCategory::Other;
}

std::vector<ValueId> cutValues(const Trace& trace, const std::vector<NodeId>& region) {
    const Graph& graph = *trace.graph;
    const std::vector<bool> data = valuesThatVary(graph);
    const Observations observed(trace);
    std::vector<NodeId> nodes = region;
    std::erase_if(nodes, [&](NodeId node) {
        const std::vector<ValueId>& outputs = graph[node].outputs;
        return std::none_of(outputs.begin(), outputs.end(), [&](ValueId v) { return v && data[v.index()]; });
    });
    if (nodes.size() < 2) return {};
    std::vector<std::size_t> lastRead(graph.values.size());
    for (std::size_t step = 0; step < nodes.size(); ++step)
        forEachRead(graph[nodes[step]], [&](ValueId value) { lastRead[value.index()] = step; });

    std::vector<std::vector<ValueId>> crossing(nodes.size() - 1);  // The newest of those that are live after each step.
    std::vector<ValueId> live;
    for (std::size_t step = 0; step < crossing.size(); ++step) {
        for (const ValueId output : graph[nodes[step]].outputs) {
            if (output && observed.find(output) == nullptr) live.push_back(output);
        }
        std::erase_if(live, [&](ValueId value) { return lastRead[value.index()] <= step; });
        crossing[step].assign(live.rbegin(),
                              live.rbegin() + static_cast<std::ptrdiff_t>(std::min(live.size(), kWidestCut)));
    }
    std::vector<ValueId> cuts;
    for (const std::size_t quarter : {2U, 1U, 3U}) {
        const std::size_t aim = crossing.size() * quarter / 4;
        const std::size_t reach = crossing.size() / 8;
        const auto cost = [&](std::size_t at) {
            return std::pair(crossing[at].size(), at > aim ? at - aim : aim - at);
        };
        std::size_t best = aim;
        for (std::size_t at = aim - reach; at <= aim + reach; ++at) best = cost(at) < cost(best) ? at : best;
        for (const ValueId value : crossing[best]) {
            if (std::find(cuts.begin(), cuts.end(), value) == cuts.end()) cuts.push_back(value);
        }
    }
    return cuts;
}

std::string describeInstance(const Graph& graph, const Instance& instance) {
    std::string text;
    for (std::size_t depth = instance.size(); depth-- > 0;) {
        const InstanceStep& step = instance[depth];
        if (!text.empty()) text += ", in ";
        if (iterates(graph, graph[step.node])) text += fmt::format("iteration {} of ", step.iteration);
        text += nodeTitle(graph, step.node);
    }
    return text;
}

}  // namespace opscope
