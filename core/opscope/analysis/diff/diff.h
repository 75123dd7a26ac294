#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/analysis/diff/match.h>
#include <opscope/base/error.h>

namespace opscope {

enum class ChangeKind : std::uint8_t {
    Attribute,
    OperandOrder,
    Wiring,       ///< An operand comes from elsewhere, and not merely through nodes that were added or removed.
    ElementType,  ///< Where it starts, and not again downstream.
    Shape,        ///< Likewise.
    Weight,
    Input,   ///< One was added or removed.
    Output,  ///< One was added, removed, or comes from elsewhere.
    Opset
};

/// "attribute", "operand_order", "wiring", "element_type", "shape", "weight", "input", "output" or "opset".
std::string_view toString(ChangeKind kind);

/// How two weights of one shape differ.
struct WeightDelta {
    std::uint64_t elements = 0;
    std::uint64_t changedElements = 0;
    double largest = 0;   ///< The largest absolute difference.
    double relative = 0;  ///< The norm of the difference, as a share of the larger of the two norms.
};

struct Change {
    ChangeKind kind = ChangeKind::Attribute;
    std::string subject;  ///< What changed: "alpha", "operand 1", "input 0", "ai.onnx".
    std::string inA;      ///< What it is on each side, as short text that may hold any bytes. Empty if absent there.
    std::string inB;
    ValueId valueA;  ///< The weight, operand, input or output concerned, if one.
    ValueId valueB;
    std::optional<WeightDelta> delta;
};

struct ChangedNode {
    NodeId a;
    NodeId b;
    std::vector<Change> changes;
};

/// Added, removed and changed nodes that touch each other: one edit, as a person would count.
struct Hunk {
    std::vector<NodeId> removed;
    std::vector<NodeId> added;
    std::vector<std::size_t> changed;  ///< Indices into GraphDiff::changed.
};

/// Hunks that are copies of one edit.
struct Rewrite {
    std::string summary;  ///< Of one copy: "Conv + BatchNormalization became Conv", "Tanh added".
    std::vector<Hunk> hunks;
};

/// A figure that cannot be had, for want of shapes, is nothing.
struct GraphTotals {
    std::size_t nodes = 0;
    std::uint64_t parameters = 0;
    std::optional<double> flops;
    std::optional<std::uint64_t> peakBytes;
};

struct GraphDiff {
    GraphMatch match;
    std::vector<NodeId> removed;  ///< Of A. These three are in execution order.
    std::vector<NodeId> added;    ///< Of B.
    std::vector<ChangedNode> changed;
    std::vector<Change> interface;  ///< Of the graph's inputs, outputs and opsets.

    std::vector<Rewrite> rewrites;  ///< Each added, removed and changed node is in one hunk of one.

    /// What could not be compared, such as weights whose file is missing. The graphs may differ there.
    std::vector<Diagnostic> unchecked;

    bool same() const { return removed.empty() && added.empty() && changed.empty() && interface.empty(); }
};

struct DiffOptions {
    std::vector<ChangeKind> ignored;
    Progress* progress = nullptr;
};

GraphDiff diffGraphs(const Graph& a, const Graph& b, const DiffOptions& options = {});

GraphTotals totalsOf(const Graph& graph);

}  // namespace opscope
