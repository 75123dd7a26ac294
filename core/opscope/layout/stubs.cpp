#include <algorithm>
#include <numeric>
#include <tuple>

#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/layout/scene.h>

namespace opscope {
namespace {

// A value is read all along the graph if its readers lie on this many ranks, spread over more than that many.
constexpr std::size_t kManyRanks = 4;
constexpr std::uint32_t kWideSpread = 8;
constexpr std::uint32_t kNearRanks = 2;  // Readers as close as this keep their edges even so.

// An edge that passes more boxes than this, in reading order, needs a lane. Lanes bound the work on any graph.
constexpr std::uint32_t kNearBoxes = 40;
constexpr std::size_t kSmallScene = 3000;
constexpr std::size_t kLanesInSmallScene = 96;
constexpr std::size_t kLanesInLargeScene = 12;

constexpr std::size_t kMostStubs = 4;  // On one side of a box.

using Run = std::span<const std::uint32_t>;

/// Sorts `items` by `key` and calls `visit` on each run with the same one.
template <class Key, class Visit>
void forEachRun(std::vector<std::uint32_t> items, Key key, Visit visit) {
    std::stable_sort(items.begin(), items.end(), [&](std::uint32_t a, std::uint32_t b) { return key(a) < key(b); });
    for (std::size_t first = 0, last = 0; first < items.size(); first = last) {
        while (last < items.size() && key(items[last]) == key(items[first])) ++last;
        visit(Run(items).subspan(first, last - first));
    }
}

/// The longest path to each box, leaving out edges that run against the reading order.
std::vector<std::uint32_t> ranksOf(const Layout& scene, const std::vector<std::uint32_t>& edges) {
    std::vector<std::uint32_t> rank(scene.boxes.size());
    for (const std::uint32_t i : edges) {
        const Edge& edge = scene.edges[i];
        if (edge.from < edge.to) rank[edge.to.index()] = std::max(rank[edge.to.index()], rank[edge.from.index()] + 1);
    }
    return rank;
}

std::vector<bool> findFarEdges(const Layout& scene) {
    const auto source = [&](std::uint32_t i) { return std::pair(scene.edges[i].from, scene.edges[i].value); };
    std::vector<std::uint32_t> edges(scene.edges.size());
    std::iota(edges.begin(), edges.end(), 0);
    std::stable_sort(edges.begin(), edges.end(),
                     [&](std::uint32_t a, std::uint32_t b) { return source(a) < source(b); });
    const std::vector<std::uint32_t> rank = ranksOf(scene, edges);

    std::vector<bool> far(edges.size());
    std::vector<std::uint32_t> laneEnds(scene.boxes.size() <= kSmallScene ? kLanesInSmallScene : kLanesInLargeScene);
    std::vector<std::uint32_t> ranks;
    forEachRun(std::move(edges), source, [&](Run run) {
        if (!scene.edges[run[0]].value) return;  // Within an expansion, it has no name to put on a stub.
        const std::uint32_t from = scene.edges[run[0]].from.index();
        const auto target = [&](std::uint32_t i) { return scene.edges[i].to.index(); };
        const auto distance = [&](std::uint32_t i) { return std::max(target(i), from) - std::min(target(i), from); };
        ranks.clear();
        for (const std::uint32_t i : run) ranks.push_back(rank[target(i)]);
        std::sort(ranks.begin(), ranks.end());
        ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
        const bool everywhere = ranks.size() >= kManyRanks && ranks.back() - ranks.front() > kWideSpread;

        std::uint32_t reach = 0;
        for (const std::uint32_t i : run) {
            far[i] = everywhere && (rank[target(i)] > rank[from] + kNearRanks || distance(i) > kNearBoxes);
            if (!far[i]) reach = std::max(reach, distance(i));
        }
        if (reach <= kNearBoxes) return;
        std::uint32_t& lane = *std::min_element(laneEnds.begin(), laneEnds.end());
        if (lane <= from) {
            lane = from + reach;
            return;
        }
        for (const std::uint32_t i : run) far[i] = far[i] || distance(i) > kNearBoxes;
    });
    return far;
}

/// Gives `box` a stub for each of the values, or for the first few and one for the rest.
void addStubs(const Graph& graph, Layout& scene, BoxId box, std::vector<ValueId> values, bool outgoing) {
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    for (std::size_t i = 0; i < std::min(values.size(), kMostStubs); ++i) {
        const std::size_t count = i + 1 == kMostStubs ? values.size() - i : 1;
        Box stub = BoxWriter::stub(values[i], count > 1 ? "+" + countOf(count, "value") : labelOf(graph, values[i]));
        stub.parent = scene[box].parent;
        stub.depth = scene[box].depth;
        const BoxId id(scene.boxes.size());
        scene.boxes.push_back(std::move(stub));
        scene.edges.push_back({.from = outgoing ? box : id,
                               .to = outgoing ? id : box,
                               .value = values[i],
                               .valueCount = static_cast<std::uint32_t>(count)});
    }
}

}  // namespace

void replaceFarEdges(const Graph& graph, Layout& scene) {
    const std::vector<bool> far = findFarEdges(scene);
    std::vector<std::tuple<bool, BoxId, ValueId>> ends;  // Outgoing or not, at which box, of what.
    std::size_t kept = 0;
    for (std::size_t i = 0; i < far.size(); ++i) {
        const Edge edge = std::move(scene.edges[i]);
        if (far[i]) {
            ends.emplace_back(true, edge.from, edge.value);
            ends.emplace_back(false, edge.to, edge.value);
        } else {
            scene.edges[kept++] = edge;
        }
    }
    scene.edges.resize(kept);

    std::vector<std::uint32_t> all(ends.size());
    std::iota(all.begin(), all.end(), 0);
    const auto side = [&](std::uint32_t i) { return std::pair(std::get<0>(ends[i]), std::get<1>(ends[i])); };
    forEachRun(std::move(all), side, [&](Run run) {
        std::vector<ValueId> values;
        for (const std::uint32_t i : run) values.push_back(std::get<2>(ends[i]));
        addStubs(graph, scene, side(run[0]).second, std::move(values), side(run[0]).first);
    });
}

}  // namespace opscope
