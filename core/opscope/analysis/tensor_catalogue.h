#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/eval/inference.h>
#include <opscope/trace/trace.h>

namespace opscope {

enum class TensorKind : std::uint8_t { Recorded, Weight, Constant, Unrecorded };

/// One thing to look at: a value, or one of the times that a value in a loop or function was computed.
struct TensorEntry {
    ValueId value;
    TensorKind kind = TensorKind::Unrecorded;
    const ObservedValue* observed = nullptr;  ///< Of a recorded one.
    const Judgement* judgement = nullptr;
    const LazyTensor* data = nullptr;  ///< Null if its elements are nowhere to be had.
};

/// Every tensor of a model or trace: the recorded ones as they were computed, then the weights, then the constants.
/// It points into its arguments, which must outlive it.
class TensorCatalogue {
public:
    TensorCatalogue(const Graph& graph, const GraphTypes& types, const Trace* trace);

    const std::vector<TensorEntry>& entries() const { return entries_; }

    /// One entry for each instance. A value of which nothing is held has one that is Unrecorded.
    std::vector<TensorEntry> of(ValueId value) const;

    /// The node's results, then its operands. An Identity of a weight gives way to that weight.
    std::vector<TensorEntry> of(NodeId node) const;

    /// The entries whose name, description or producer hold every word of `query`, in either case.
    std::vector<TensorEntry> matching(std::string_view query) const;

    /// The first fault; else where NaN first shows; else the first result or weight with a plane to draw; else any.
    std::optional<TensorEntry> mostInteresting() const;

    /// "float32[1, 8] · weight", "int64[] · Add · iteration 3". Not yet made printable.
    std::string describe(const TensorEntry& entry) const;

private:
    const Graph* graph_;
    const GraphTypes* types_;
    std::vector<TensorEntry> entries_;
    std::vector<std::vector<std::size_t>> byValue_;
};

}  // namespace opscope
