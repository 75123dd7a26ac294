#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <opscope/analysis/diff/diff.h>
#include <opscope/eval/inference.h>
#include <opscope/layout/layout.h>

namespace opscope {

enum class DiffMark : std::uint8_t { Unchanged, Removed, Added, Changed };

/// One of the two graphs of a diff, with what drawing any part of it needs.
struct DrawnSide {
    DrawnSide(const Graph& whole, const GraphDiff& diff, bool first);

    const Graph& graph;
    bool isA;
    GraphTypes types;
    Hierarchy hierarchy;
    std::vector<DiffMark> marks;     ///< By node index.
    std::vector<std::size_t> order;  ///< By node index: block after block, each in execution order.
    std::vector<bool> leavesBlock;   ///< By value index: whether it is an output of any block.
};

/// A hunk's nodes on one side, in execution order but with constants last, so that they are the first to be left out.
std::vector<NodeId> nodesOf(const DrawnSide& side, const GraphDiff& diff, const Hunk& hunk);

/// A hunk's nodes in one graph, with their neighbours, laid out.
struct HunkScene {
    Layout layout;  ///< With no frames. Its ids are the whole graph's.

    /// By box index: what changed there. The box has room for these lines below its own; their rects start at its
    /// corner.
    std::vector<std::vector<TextLine>> notes;

    std::size_t nodesLeftOut = 0;       ///< Of the hunk's own. One ClosedGroup stands for them.
    std::size_t neighboursLeftOut = 0;  ///< Nodes, inputs and outputs next to those drawn.
};

/// A's scene and B's. They have the same neighbours, so a side where the hunk has no node shows the place.
std::array<HunkScene, 2> layOutHunk(const DrawnSide& a, const DrawnSide& b, const GraphDiff& diff, const Hunk& hunk);

}  // namespace opscope
