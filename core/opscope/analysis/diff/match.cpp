// Matching two graphs, in time near to linear:
//  1. Flatten each, and hash every vertex's surroundings (match_graph.cpp).
//  2. If the graphs hash alike, look for an isomorphism (match_identical.cpp).
//  3. Otherwise anchor on unique hashes and spread along the edges (match_growth.cpp),
//  4. then undo the choices that cause needless differences (match_repair.cpp).
//  5. Translate back to nodes and values (match_values.cpp).
#include <utility>

#include <opscope/analysis/diff/match.h>
#include <opscope/analysis/diff/match_pairing.h>
#include <opscope/base/hash.h>
#include <opscope/base/progress.h>

namespace opscope {
namespace {

using namespace matching;

/// Graphs with more vertices than this, together, get one strategy only.
constexpr std::size_t kMostForRetries = 12000;

/// Less than two differences, which no other strategy could better.
constexpr std::size_t kSettledCost = 200;

Hash hashOfNamesAndOrder(const FlatGraph& graph) {
    Hash hash = 0;
    for (VertexId vertex = 0; vertex < graph.size(); ++vertex) {
        hash = hashText(graph.name(vertex), mix(hash, graph[vertex].place));
    }
    for (const Value& value : graph.graph.values) hash = hashText(value.name, hash);
    return hash;
}

bool comesFirst(const FlatGraph& a, const FlatGraph& b) {
    if (a.fingerprint != b.fingerprint) return a.fingerprint < b.fingerprint;
    return hashOfNamesAndOrder(a) <= hashOfNamesAndOrder(b);
}

Pairing bestPairing(const FlatGraph& a, const FlatGraph& b, Progress* progress) {
    if (std::optional<Pairing> identical = pairIdentical(a, b)) return std::move(*identical);
    Pairing best = growPairing(a, b, Strategy::FromInputs, progress);
    std::size_t lowest = repairPairing(best, progress);
    if (a.size() + b.size() > kMostForRetries) return best;
    for (const Strategy strategy :
         {Strategy::FromOutputs, Strategy::FromLandmarks, Strategy::FromNeighbours, Strategy::FromStructure}) {
        if (lowest < kSettledCost) break;
        Pairing other = growPairing(a, b, strategy, progress);
        const std::size_t cost = repairPairing(other, progress);
        if (cost >= lowest) continue;
        lowest = cost;
        best = std::move(other);
    }
    return best;
}

}  // namespace

GraphMatch matchGraphs(const Graph& a, const Graph& b, Progress* progress) {
    advance(progress, "hashing", 0, 2);
    const FlatGraph flatA(a, b);
    advance(progress, "hashing", 1, 2);
    const FlatGraph flatB(b, a);

    // Ties are broken the same way whichever graph is given first, so swapping the two mirrors the result.
    if (comesFirst(flatA, flatB)) return toGraphMatch(bestPairing(flatA, flatB, progress));
    GraphMatch match = toGraphMatch(bestPairing(flatB, flatA, progress));
    std::swap(match.nodeInA, match.nodeInB);
    std::swap(match.valueInA, match.valueInB);
    return match;
}

}  // namespace opscope
