#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <opscope/eval/inference.h>

namespace opscope {

/// When an input or a result of the main block needs memory. Both steps are included.
struct Lifetime {
    ValueId value;
    std::size_t birth = 0;               ///< Its node's step, or 0 for an input.
    std::size_t lastUse = 0;             ///< The last step for an output, and its birth if nothing reads it.
    std::optional<std::uint64_t> bytes;  ///< Nothing if its size is unknown.
};

struct Lifetimes {
    std::vector<NodeId> steps;             ///< The main block's nodes that are not constant, in execution order.
    std::vector<Lifetime> tensors;         ///< By birth. Weights and constants are not among them.
    std::vector<std::uint64_t> liveBytes;  ///< By step.
    std::size_t peakStep = 0;
    std::uint64_t peakBytes = 0;
    std::size_t unknownSizes = 0;  ///< Tensors that count as empty, which makes the totals lower bounds.
};

Lifetimes computeLifetimes(const Graph& graph, const GraphTypes& types);

}  // namespace opscope
