#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <opscope/ir/graph.h>
#include <opscope/tensor/datum.h>

namespace opscope {

/// A NodeObserver that is also one of these is told what the interpreter holds inside subgraphs and functions.
/// Weights, and a function's arguments, which are its caller's values, are left out.
class HoldingObserver {
public:
    virtual ~HoldingObserver() = default;

    /// Positive when a value is taken, negative when it is dropped.
    virtual void held(ValueId value, std::int64_t bytes) = 0;
};

/// The size of a datum's elements, with those of a container's members.
std::int64_t heldBytes(const Datum& datum);

/// For an op that keeps some of its body's outputs from every trip, such as a Loop's scan outputs: the position, among
/// the body's outputs, of the one that makes this result. Nothing for other results.
std::optional<std::size_t> collectedOutput(const Node& node, std::size_t result);

}  // namespace opscope
