#pragma once

#include <map>
#include <utility>
#include <vector>

#include <opscope/ops/op.h>
#include <opscope/trace/trace.h>

namespace opscope {

/// The values whose elements a trace holds, and the regions into which they cut its graph. The trace must outlive it.
class Observations {
public:
    explicit Observations(const Trace& trace);

    const ObservedValue* find(ValueId value, const Instance& instance = {}) const;

    /// Makes regions reach past a value that cannot stand in for the reference's.
    void forget(const ObservedValue& observed);

    /// What the backend computed inside the bodies of a node of the main block, at any depth.
    std::vector<const ObservedValue*> inside(NodeId node) const;

    /// The nodes between the nearest observed values and this one, in execution order, its producer last.
    /// A node with a body stands for the nodes in it.
    std::vector<NodeId> regionOf(ValueId value, const Instance& instance) const;

private:
    using Place = std::pair<Instance, ValueId>;
    void addSources(const Place& input, std::vector<Place>& sources) const;

    const Graph& graph_;
    std::vector<const ObservedValue*> main_;
    std::map<Place, const ObservedValue*> nested_;
    std::vector<std::size_t> position_;  // Of each node, in its block.
    std::vector<bool> onReference_;
};

/// That of a function's call is ControlFlow, as it too runs a body.
OpCategory categoryOf(const Graph& graph, const Node& node);

/// A few values that cut a region into parts of about equal length, where few values cross. The best is first.
std::vector<ValueId> cutValues(const Trace& trace, const std::vector<NodeId>& region);

/// "iteration 2 of Loop 'steps' (#4)", innermost first, printable. Empty in the main block.
std::string describeInstance(const Graph& graph, const Instance& instance);

}  // namespace opscope
