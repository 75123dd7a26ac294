#pragma once

#include <vector>

#include <opscope/analysis/diff/damage.h>
#include <opscope/analysis/diff/damage_side.h>

namespace opscope {

struct ValuePair {
    ValueId a;
    ValueId b;
};

/// Pairs two lists of inputs or outputs: by name, then through the match, then what is left in order.
/// One with no partner is paired with none.
std::vector<ValuePair> pairPorts(const Graph& a, const std::vector<ValueId>& portsA, const Graph& b,
                                 const std::vector<ValueId>& portsB, const GraphMatch& match);

/// By B's value index: the value of A that is the same quantity, or none. It adds observed values to those of `known`.
std::vector<ValueId> pairValues(const DamageSide& a, const DamageSide& b, const std::vector<ValuePair>& known,
                                Progress* progress);

struct PairedLayer {
    DamageLayer layer;
    std::vector<std::size_t> before;  ///< The layers whose values B's region reads.
};

/// One for each pair whose values are both computed, in B's order of execution.
std::vector<PairedLayer> layersOf(const DamageSide& a, const DamageSide& b, const std::vector<ValueId>& inA,
                                  const GraphDiff& diff);

}  // namespace opscope
