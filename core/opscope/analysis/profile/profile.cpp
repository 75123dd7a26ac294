#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include <opscope/analysis/measures.h>
#include <opscope/analysis/profile/kernel_calls.h>
#include <opscope/analysis/profile/profile.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

using Amount = std::optional<double>;

/// A sum with an unknown term is unknown: a rate from part of the work would be too low.
void addTo(Amount& total, const Amount& part) {
    total = total && part ? Amount(*total + *part) : std::nullopt;
}

/// Counts the bytes that cross a kernel's edge, each value once.
class Traffic {
public:
    Traffic(const Graph& graph, const GraphTypes& types)
        : graph_(graph),
          types_(types),
          leavesBlock_(graph.values.size()),
          inside_(graph.nodes.size()),
          counted_(graph.values.size()) {
        for (const Block& block : graph.blocks) {
            for (const ValueId output : block.outputs) leavesBlock_[output.index()] = true;
        }
    }

    Amount of(const std::vector<NodeId>& nodes) {
        ++visit_;
        for (const NodeId node : nodes) inside_[node.index()] = visit_;
        const auto outside = [&](NodeId node) { return !node || inside_[node.index()] != visit_; };
        const auto isNew = [&](ValueId value) { return std::exchange(counted_[value.index()], visit_) != visit_; };
        Amount total = 0.0;
        for (const NodeId id : nodes) {
            const Node& node = graph_[id];
            forEachRead(node, [&](ValueId value) {
                if (outside(graph_[value].producer) && isNew(value)) addTo(total, bytesRead(node, value));
            });
            for (const ValueId result : node.outputs) {
                if (!result) continue;
                const std::vector<NodeId>& readers = graph_[result].consumers;
                if (leavesBlock_[result.index()] || std::any_of(readers.begin(), readers.end(), outside))
                    addTo(total, bytesOf(result));
            }
        }
        return total;
    }

private:
    Amount bytesOf(ValueId value) const { return packedBytesOf(types_[value]); }

    /// A look-up in an embedding table does not read the whole table.
    Amount bytesRead(const Node& node, ValueId value) const {
        if (!node.domain.empty() || node.inputs.empty() || value != node.inputs[0]) return bytesOf(value);
        if (node.op == "Shape" || node.op == "Size") return 0.0;
        const bool picks = node.op == "Slice" || node.op.starts_with("Gather");
        return picks && !node.outputs.empty() && node.outputs[0] ? bytesOf(node.outputs[0]) : bytesOf(value);
    }

    const Graph& graph_;
    const GraphTypes& types_;
    std::vector<bool> leavesBlock_;
    std::vector<std::size_t> inside_;   // By node: the last visit whose kernel held it.
    std::vector<std::size_t> counted_;  // By value: the last visit that counted it.
    std::size_t visit_ = 0;
};

std::string groupLabel(const Graph& graph, NodeId node, ProfileGrouping grouping) {
    if (grouping == ProfileGrouping::Node) return labelOf(graph, node);
    if (grouping == ProfileGrouping::Op) return qualifiedOp(graph[node]);
    if (grouping == ProfileGrouping::Scope) {
        const ScopeId scope = originOf(graph, node).scope;
        return scope == 0 ? "(no scope)" : graph.provenance.scopePath(scope);
    }
    const SourceLocation line = sourceOf(graph, node);
    return line.isValid() ? fmt::format("{}:{}", line.file, line.line) : "(no source line)";
}

class Profiler {
public:
    Profiler(const Trace& trace, const GraphTypes& types, ProfileGrouping grouping)
        : trace_(trace), graph_(*trace.graph), types_(types), grouping_(grouping), rowOfNode_(graph_.nodes.size()) {}

    Profile run() {
        const std::vector<MeasuredPass> passes = measuredPasses(trace_);
        if (passes.empty()) return {};
        std::vector<double> lengths;
        std::vector<double> gaps;
        for (std::size_t index = 0; index < passes.size(); ++index) {
            const std::vector<NestedCall> calls = nestCalls(trace_, passes[index].kernels);
            lengths.push_back(static_cast<double>(passes[index].lengthNs));
            gaps.push_back(std::max(0.0, lengths.back() - addTimes(calls, index)));
            if (index == (passes.size() - 1) / 2) addWork(calls);
        }
        Profile profile{.passNs = medianOf(lengths).value_or(0),
                        .timedPasses = passes.front().number == 0 ? 0 : passes.size(),
                        .betweenNs = medianOf(gaps).value_or(0)};
        for (Tally& tally : tallies_) {
            ProfileRow& row = profile.rows.emplace_back(std::move(tally.row));
            row.timeNs = medianOf(tally.times, passes.size() - tally.times.size()).value_or(0);
            profile.kernelNs += row.timeNs;
            std::sort(row.nodes.begin(), row.nodes.end());
            row.nodes.erase(std::unique(row.nodes.begin(), row.nodes.end()), row.nodes.end());
        }
        std::stable_sort(profile.rows.begin(), profile.rows.end(),
                         [](const ProfileRow& a, const ProfileRow& b) { return a.timeNs > b.timeNs; });
        return profile;
    }

private:
    struct Tally {
        ProfileRow row;
        std::vector<double> times;  ///< Of each pass in which it ran.
        std::size_t lastPass = SIZE_MAX;
        std::int64_t slowestNs = -1;
    };

    Tally& tallyOf(const NestedCall& call) {
        std::optional<std::size_t> uncached;
        std::optional<std::size_t>& row = call.node ? rowOfNode_[call.node.index()] : uncached;
        if (row) return tallies_[*row];
        std::string label =
            call.node ? groupLabel(graph_, call.node, grouping_) : "(" + trace_.kernels[call.kernel].name + ")";
        // Names of nodes may repeat, so they are no keys.
        const bool alone = call.node && grouping_ == ProfileGrouping::Node;
        const std::size_t index =
            alone ? tallies_.size()
                  : rowOfLabel_.try_emplace({static_cast<bool>(call.node), label}, tallies_.size()).first->second;
        if (index == tallies_.size()) tallies_.push_back({.row = {.label = std::move(label), .node = call.node}});
        row = index;
        return tallies_[index];
    }

    /// Returns the time of all the calls.
    double addTimes(const std::vector<NestedCall>& calls, std::size_t pass) {
        double total = 0;
        for (const NestedCall& call : calls) {
            Tally& tally = tallyOf(call);
            if (std::exchange(tally.lastPass, pass) != pass) tally.times.push_back(0);
            tally.times.back() += static_cast<double>(call.ownNs);
            total += static_cast<double>(call.ownNs);
        }
        return total;
    }

    void addWork(const std::vector<NestedCall>& calls) {
        Traffic traffic(graph_, types_);
        std::vector<const Instance*> lastRun(graph_.nodes.size());
        std::map<NodeId, Amount> flops;
        for (const NestedCall& call : calls) {
            const KernelEvent& kernel = trace_.kernels[call.kernel];
            Tally& tally = tallyOf(call);
            ProfileRow& row = tally.row;
            if (row.calls++ == 0 && call.node) row.flops = row.bytes = 0.0;
            if (call.ownNs > tally.slowestNs) {
                tally.slowestNs = call.ownNs;
                row.node = call.node;
                if (grouping_ == ProfileGrouping::Node) row.kernel = kernel.name;
            }
            row.nodes.insert(row.nodes.end(), kernel.nodes.begin(), kernel.nodes.end());
            if (call.hosts && call.hasBodies) continue;  // The work is that of its guests.

            // Several kernels may share one execution of a node. In a body with no instances, each call is a trip.
            std::vector<NodeId> fresh;
            for (const NodeId node : kernel.nodes) {
                const Instance* last = std::exchange(lastRun[node.index()], &kernel.instance);
                const bool trip = kernel.instance.empty() && graph_[node].block != Graph::kMain;
                if (last != nullptr && *last == kernel.instance && !trip) continue;
                fresh.push_back(node);
                const auto [known, added] = flops.try_emplace(node);
                if (added) known->second = estimateFlops(graph_, types_, node);
                addTo(row.flops, known->second);
            }
            addTo(row.bytes, traffic.of(fresh));
        }
    }

    const Trace& trace_;
    const Graph& graph_;
    const GraphTypes& types_;
    ProfileGrouping grouping_;
    std::vector<Tally> tallies_;
    std::vector<std::optional<std::size_t>> rowOfNode_;
    std::map<std::pair<bool, std::string>, std::size_t> rowOfLabel_;  // Whether it has nodes, and its label.
};

}  // namespace

std::string_view toString(ProfileGrouping grouping) {
    constexpr std::string_view kNames[] = {"node", "op", "scope", "line"};
    return kNames[static_cast<std::size_t>(grouping)];
}

InputFacts inputsOfRun(const Trace& trace) {
    InputFacts facts;
    for (const ValueId input : requiredInputs(*trace.graph)) {
        const ObservedValue* seen = findValue(trace, input);
        if (seen != nullptr) facts.emplace_back(input, Fact{.type = Type::fixed(seen->type, seen->shape)});
    }
    return facts;
}

GraphTypes typesOfRun(const Trace& trace, Progress* progress) {
    return inferTypes(*trace.graph, inputsOfRun(trace), progress);
}

Profile profileRun(const Trace& trace, const GraphTypes& types, ProfileGrouping grouping) {
    return Profiler(trace, types, grouping).run();
}

}  // namespace opscope
