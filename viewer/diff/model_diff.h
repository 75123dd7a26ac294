#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <opscope/analysis/diff/diff.h>

#include "shell/selection.h"

namespace opscope::viewer {

struct Document;

/// Sides are indices, so that `1 - side` is the other one.
inline constexpr std::size_t kSideA = 0;
inline constexpr std::size_t kSideB = 1;

/// What is selected on each side. One is empty where the other has no counterpart.
using SelectedPair = std::array<Selection, 2>;

enum class Mark : std::uint8_t {
    None,
    Removed,
    Added,
    Changed,
    Holds  ///< Not itself different, but something in its box is.
};

/// One place that next and previous go to: a hunk, or a change of the interface.
struct Stop {
    SelectedPair pair;
    Mark mark = Mark::Changed;
    std::size_t heading = 0;
    std::optional<std::size_t> interface;  ///< An index into GraphDiff::interface.
};

/// A line of the list of changes, which folds a run of stops.
struct Heading {
    std::string text;  ///< Not yet made printable.
    std::size_t firstStop = 0;
    std::size_t stopCount = 0;
};

struct DiffSide {
    std::shared_ptr<const Document> document;
    GraphTotals totals;
    std::vector<Mark> nodeMarks;
    std::vector<Mark> groupMarks;
    std::vector<Mark> valueMarks;                    ///< Of inputs and outputs.
    std::vector<std::optional<std::size_t>> stopOf;  ///< By node index.
    std::vector<GroupId> enclosing;    ///< By group index: the other side's least group around its partners.
    std::vector<NodeId> firstMatched;  ///< By group index: a node in it that has a partner.
};

/// Two documents and their difference, with the tables that the diff page needs. A job makes it, and it never changes.
struct ModelDiff {
    ModelDiff(std::shared_ptr<const Document> a, std::shared_ptr<const Document> b, Progress* progress = nullptr);

    const Graph& graph(std::size_t side) const;

    /// Each takes an id of `side`, or none, and gives one of the other side, or none.
    NodeId partner(std::size_t side, NodeId node) const;
    ValueId partner(std::size_t side, ValueId value) const;
    GroupId partner(std::size_t side, GroupId group) const;  ///< Only if each is the least around the other's nodes.

    /// `selection` with its partner, or else with the one node that took its place.
    SelectedPair pairOf(std::size_t side, const Selection& selection) const;

    /// The node with a partner that is fewest edges from `selection`, looking only nearby.
    NodeId nearestMatched(std::size_t side, const Selection& selection) const;

    std::optional<std::size_t> stopOf(const SelectedPair& pair) const;

    /// Groups that hold changes are open, as are their partners, until the drawing would be too large.
    OpenGroups firstOpen(std::size_t side) const;

    GraphDiff diff;
    std::array<DiffSide, 2> sides;
    std::vector<Stop> stops;
    std::vector<Heading> headings;
};

}  // namespace opscope::viewer
