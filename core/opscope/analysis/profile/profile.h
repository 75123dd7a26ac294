#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <opscope/eval/inference.h>
#include <opscope/trace/trace.h>

namespace opscope {

enum class ProfileGrouping : std::uint8_t { Node, Op, Scope, SourceLine };

/// Kernel calls that belong together. A fused kernel counts once, under its leading node.
struct ProfileRow {
    std::string label;   ///< It may hold any bytes.
    std::string kernel;  ///< By node only: the kernel's name.
    NodeId node;         ///< That of its slowest kernel. None for work that has no node, such as reorders.
    std::vector<NodeId> nodes;
    std::size_t calls = 0;        ///< In one pass.
    double timeNs = 0;            ///< In one pass, without the time of the bodies that it ran.
    std::optional<double> flops;  ///< Estimated from shapes, for one pass.
    std::optional<double> bytes;  ///< Of the operands and results that cross its kernels' edges.
};

struct Profile {
    std::vector<ProfileRow> rows;  ///< The slowest first.
    double kernelNs = 0;           ///< Their sum.
    double passNs = 0;             ///< The whole pass, with the time between kernels.
    std::size_t timedPasses = 0;   ///< Times are medians over these. With none, they are the observed pass's.
    double betweenNs = 0;          ///< The time outside every kernel. Medians need not add up to passNs.
};

/// "node", "op", "scope" or "line".
std::string_view toString(ProfileGrouping grouping);

/// The facts that a trace's run gives of the graph's inputs.
InputFacts inputsOfRun(const Trace& trace);

/// The graph's types for the inputs that a run had. Without a run, the declared ones.
GraphTypes typesOfRun(const Trace& trace, Progress* progress = nullptr);

Profile profileRun(const Trace& trace, const GraphTypes& types, ProfileGrouping grouping);

}  // namespace opscope
