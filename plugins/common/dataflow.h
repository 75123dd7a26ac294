#pragma once

#include <unordered_map>

#include "values.h"

namespace opscope::common {

using Nodes = std::vector<const Node*>;

/// Who reads each value of a unit, and which nodes have a kernel so far.
class Dataflow {
public:
    explicit Dataflow(const plugin::Unit& unit);

    const std::vector<Node>& nodes() const { return nodes_; }

    /// Whether a kernel computes this node already.
    bool isLowered(const Node& node) const { return lowered_[node.index()]; }

    /// In the unit, once for each use.
    const Nodes& readers(const Value& value) const;

    /// The node that `value` can be fused into: its one use, provided that nobody else needs to see it. May be null.
    const Node* soleReader(const Value& value) const;

protected:
    /// Sorts the nodes of one kernel into execution order, and returns their ids. Releases the constants that no other
    /// node will read.
    std::vector<std::uint32_t> markLowered(Nodes& nodes);

private:
    struct Known {
        Nodes readers;
        std::size_t pendingReads = 0;
    };

    std::vector<Node> nodes_;
    std::vector<bool> lowered_;
    std::unordered_map<std::uint32_t, Known> values_;
};

}  // namespace opscope::common
