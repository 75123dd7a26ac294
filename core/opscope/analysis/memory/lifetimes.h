#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <opscope/eval/inference.h>

namespace opscope {

struct Trace;

enum class Sharing : std::uint8_t {
    None,    ///< It starts a buffer.
    View,    ///< It relabels an operand's elements, as Reshape does.
    InPlace  ///< It overwrites an operand that nothing reads later.
};

/// When an input or a result of the main block needs memory. Both steps are included.
struct Lifetime {
    ValueId value;
    std::size_t birth = 0;               ///< Its node's step, or 0 for an input.
    std::size_t lastUse = 0;             ///< The last step for an output, and its birth if nothing reads it.
    std::optional<std::uint64_t> bytes;  ///< Nothing if its size is unknown.
    bool sizeFromTrace = false;          ///< Its size depends on data, and is the one that a run had.
    Sharing sharing = Sharing::None;
    std::size_t buffer = 0;  ///< An index into Lifetimes::buffers.
};

/// Memory that one tensor starts, and that its views and in-place successors keep alive.
struct Buffer {
    std::size_t first = 0;  ///< Steps, both included.
    std::size_t last = 0;
    std::uint64_t bytes = 0;  ///< Zero if unknown.

    /// Indices into Lifetimes::tensors, by birth. None for the working memory of the body that step `first` runs.
    std::vector<std::size_t> tensors;
};

struct Lifetimes {
    std::vector<NodeId> steps;             ///< The main block's nodes that are not constant, in execution order.
    std::vector<Lifetime> tensors;         ///< By birth. Weights and constants are not among them.
    std::vector<Buffer> buffers;           ///< By first step.
    std::vector<std::uint64_t> liveBytes;  ///< By step: the sum of the live buffers.
    std::size_t peakStep = 0;
    std::uint64_t peakBytes = 0;
    std::size_t unknownSizes = 0;  ///< Tensors that count as empty, which makes the totals lower bounds.

    std::uint64_t weightBytes = 0;
    std::uint64_t constantBytes = 0;  ///< Of the results that are the same on every run, and that a step reads.
};

struct LifetimeOptions {
    bool aliasing = true;          ///< Whether views and in-place ops share memory.
    const Trace* trace = nullptr;  ///< A run of this graph, for the sizes that depend on data.
};

Lifetimes computeLifetimes(const Graph& graph, const GraphTypes& types, const LifetimeOptions& options = {});

/// The buffers that are live at a step, the largest first.
std::vector<std::size_t> liveAt(const Lifetimes& lifetimes, std::size_t step);

/// The tensor whose elements a buffer holds at a step, as an index into Lifetimes::tensors. Nothing for a body's.
std::optional<std::size_t> occupantAt(const Lifetimes& lifetimes, std::size_t buffer, std::size_t step);

enum class MemoryGrouping : std::uint8_t { Scope, SourceLine };

struct MemoryShare {
    std::string label;  ///< "encoder/layer.3", "model.py:41". It may hold any bytes.
    std::uint64_t bytes = 0;
    std::vector<std::size_t> buffers;
    NodeId node;  ///< The one that made its largest buffer. None for inputs.
};

/// What is live at a step, by where it was made, the largest first.
std::vector<MemoryShare> sharesAt(const Graph& graph, const Lifetimes& lifetimes, std::size_t step,
                                  MemoryGrouping grouping);

}  // namespace opscope
