#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <opscope/eval/inference.h>

namespace opscope {

struct Trace;

enum class Metric : std::uint8_t {
    Time,         ///< Nanoseconds: the mean of the timed passes, or else of the one observed pass.
    Flops,        ///< Estimated from shapes, for one execution of the node.
    OutputBytes,  ///< Of all its results, packed.
    Error,        ///< The largest local error of the regions that hold the node. May be infinite.
    Placement,    ///< A Placement.
    Finiteness    ///< A Finiteness.
};

/// Both of these are ordered so that the largest is the one to show for several nodes.
enum class Placement : std::uint8_t { Folded, Backend, Fallback };
enum class Finiteness : std::uint8_t { Finite, Infinite, Nan };

/// A metric over some nodes.
struct Figure {
    std::optional<double> value;  ///< Nothing if none of them was measured, which is not the same as zero.
    bool partial = false;         ///< Some were not measured, so `value` is only a lower bound.
};

struct NodeMetrics {
    Metric metric = Metric::Time;

    /// By node index. A fused kernel's time is shared equally by its nodes, and a node that runs a body does not
    /// count the body's time, so that the sum over all nodes counts nothing twice.
    std::vector<Figure> nodes;

    /// By node index, for Time only: the time of the bodies that the node ran.
    std::vector<double> inBodies;

    /// Takes `part` into `total`: the sum of times, FLOPs and sizes, and the largest of anything else.
    void accumulate(Figure& total, const Figure& part) const;
};

/// `trace` may be null.
NodeMetrics measureNodes(Metric metric, const Graph& graph, const GraphTypes& types, const Trace* trace);

/// Why the metric would say nothing of any node, or else an empty string. Usually far quicker than measuring.
std::string whyUnmeasured(Metric metric, const Graph& graph, const GraphTypes& types, const Trace* trace);

}  // namespace opscope
