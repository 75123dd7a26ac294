#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <opscope/ir/graph.h>
#include <opscope/ops/infer_context.h>

namespace opscope {

/// The value of a single bool that is the same on every run.
std::optional<bool> knownCondition(const Fact& fact);

/// Whether a node's first result is its first operand's elements under another name or shape.
/// `facts` is by value index, here and below.
bool makesView(const Graph& graph, const Node& node, std::span<const Fact> facts);

/// What the op allows its first result to be written over, given an operand of the result's byte size.
enum class Overwriting : std::uint8_t {
    Never,
    SoleReader,  ///< It reads many elements for each that it writes, so no other operand may lie in that memory.
    Always
};

Overwriting overwritingOf(const Graph& graph, const Node& node, std::size_t operand, std::span<const Fact> facts);

}  // namespace opscope
