#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include <opscope/analysis/diff/match.h>
#include <opscope/analysis/diff/match_graph.h>

namespace opscope::matching {

/// 0 or 1: one of the two graphs.
using Side = std::size_t;
inline constexpr std::array<Side, 2> kSides{0, 1};

/// A one-to-one relation between the vertices of two graphs, as it grows.
class Pairing {
public:
    Pairing(const FlatGraph& a, const FlatGraph& b)
        : graphs_{&a, &b}, mates_{std::vector(a.size(), kNoVertex), std::vector(b.size(), kNoVertex)} {}

    const FlatGraph& graph(Side side) const { return *graphs_[side]; }
    VertexId mate(Side side, VertexId vertex) const { return mates_[side][vertex]; }
    bool paired(Side side, VertexId vertex) const { return mate(side, vertex) != kNoVertex; }

    /// Whether the two are of one kind, and in blocks that may stand for each other.
    bool compatible(VertexId a, VertexId b) const {
        const Vertex& inA = graph(0)[a];
        const Vertex& inB = graph(1)[b];
        if (inA.kind != inB.kind) return false;
        if (inA.owner == kNoVertex || inB.owner == kNoVertex) return inA.owner == inB.owner;
        return mate(0, inA.owner) == inB.owner || (!paired(0, inA.owner) && !paired(1, inB.owner));
    }

    /// Both must be free.
    void pair(VertexId a, VertexId b) {
        mates_[0][a] = b;
        mates_[1][b] = a;
    }

    void release(Side side, VertexId vertex) {
        if (!paired(side, vertex)) return;
        mates_[1 - side][mate(side, vertex)] = kNoVertex;
        mates_[side][vertex] = kNoVertex;
    }

private:
    std::array<const FlatGraph*, 2> graphs_;
    std::array<std::vector<VertexId>, 2> mates_;
};

/// A pairing under which nothing differs, if one is found.
std::optional<Pairing> pairIdentical(const FlatGraph& a, const FlatGraph& b);

/// What is trusted first, after unique weights. Which is best depends on the edit.
enum class Strategy : std::uint8_t { FromInputs, FromOutputs, FromLandmarks, FromNeighbours, FromStructure };

/// Pairs what is unique on both sides, and spreads from there along the edges, best evidence first.
Pairing growPairing(const FlatGraph& a, const FlatGraph& b, Strategy strategy, Progress* progress);

/// Changes single pairs while that leaves fewer differences. Returns what remains, in hundredths of a difference.
std::size_t repairPairing(Pairing& pairing, Progress* progress);

/// The nodes and values that the vertices stand for, with the weights that paired nodes read.
GraphMatch toGraphMatch(Pairing pairing);

}  // namespace opscope::matching
