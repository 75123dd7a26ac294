// Each new pair proposes pairs among its free neighbours, also those a few free vertices away, and the proposal with
// the best evidence is taken next. A proposal that ties with a rival waits, so that one arbitrary choice in a
// symmetric part is followed through before another is made.
#include <algorithm>

#include <queue>

#include <opscope/analysis/diff/match_pairing.h>
#include <opscope/base/function_ref.h>
#include <opscope/base/progress.h>

namespace opscope::matching {
namespace {

constexpr int kFarthest = 4;                   // Free vertices to look through.
constexpr std::size_t kMostNearby = 24;        // Vertices found that way.
constexpr std::size_t kMostToCross = 1024;     // Past this many combinations, neighbours are paired by sorting.
constexpr std::size_t kMostLinksWeighed = 16;  // Of one vertex, in one direction.
constexpr int kMostRounds = 8;

// Evidence, in points.
constexpr int kSharedNeighbour = 12;
constexpr int kNeighbourInOtherSlot = 7;
constexpr int kLostNeighbour = -4;
constexpr int kDistantNeighbour = 8;       // Less one for each vertex between.
constexpr int kNeededVertexBetween = -12;  // Unless its graph has more of its kind than the other.
constexpr int kTie = -26;
constexpr int kEnough = 5;
constexpr int kEnoughAdrift = 12;

struct Keyed {
    Hash key;
    VertexId vertex;
    auto operator<=>(const Keyed&) const = default;
};

/// Calls `visit` with the run of each side for every key that both have.
void forEachSharedKey(std::array<std::vector<Keyed>, 2>& lists,
                      FunctionRef<void(std::span<const Keyed>, std::span<const Keyed>)> visit) {
    for (std::vector<Keyed>& list : lists) std::sort(list.begin(), list.end());
    std::array<std::size_t, 2> next{};
    while (next[0] < lists[0].size() && next[1] < lists[1].size()) {
        const Hash key = std::min(lists[0][next[0]].key, lists[1][next[1]].key);
        std::array<std::span<const Keyed>, 2> runs;
        for (const Side side : kSides) {
            const std::size_t first = next[side];
            while (next[side] < lists[side].size() && lists[side][next[side]].key == key) ++next[side];
            runs[side] = std::span(lists[side]).subspan(first, next[side] - first);
        }
        if (!runs[0].empty() && !runs[1].empty()) visit(runs[0], runs[1]);
    }
}

// Keys to pair by. Zero stands for no key.
Hash byPlace(const Vertex& v) {
    return v.place;
}
Hash byWeights(const Vertex& v) {
    return v.weighted ? v.content : 0;
}
Hash byAncestors(const Vertex& v) {
    return v.outlook[Up].allLabels;
}
Hash byDescendants(const Vertex& v) {
    return v.outlook[Down].allLabels;
}
Hash byStructure(const Vertex& v) {
    return mix(v.outlook[Up].allForms, v.outlook[Down].allForms);
}
Hash byWideSurroundings(const Vertex& v) {
    return mix(v.outlook[Up].labels[2], v.outlook[Down].labels[2]);
}
Hash bySurroundings(const Vertex& v) {
    return mix(v.outlook[Up].labels[0], v.outlook[Down].labels[0]);
}
Hash byPattern(const Vertex& v) {
    return mix(v.form, mix(v.outlook[Up].kinds[1], v.outlook[Down].kinds[1]));
}
Hash byLabel(const Vertex& v) {
    return v.label;
}
Hash byForm(const Vertex& v) {
    return v.form;
}
Hash byKind(const Vertex& v) {
    return v.kind;
}
Hash byInterface(const Vertex& v) {
    return v.role == Role::Node ? 0 : v.label;
}

int likeness(const Vertex& a, const Vertex& b) {
    int points = 0;
    if (a.form == b.form) points += 5;
    if (a.content == b.content) points += a.weighted ? 12 : 3;
    if (a.label == b.label) points += 2;
    if (a.place == b.place) points += 4;
    for (const Direction direction : kDirections) {
        const Outlook& x = a.outlook[direction];
        const Outlook& y = b.outlook[direction];
        for (std::size_t reach = 0; reach < x.kinds.size(); ++reach) {
            if (x.kinds[reach] == y.kinds[reach]) points += 2;
            if (x.labels[reach] == y.labels[reach]) points += 2;
        }
        if (x.allForms == y.allForms) points += 2;
        if (x.allLabels == y.allLabels) points += 2;
    }
    return points;
}

class Growth {
public:
    Growth(const FlatGraph& a, const FlatGraph& b, Progress* progress)
        : pairing_(a, b), a_(a), b_(b), progress_(progress) {}

    Pairing run(Strategy strategy) {
        pairByPosition(a_.inputs, b_.inputs);
        pairByPosition(a_.outputs, b_.outputs);
        if (strategy == Strategy::FromStructure) anchor(byStructure);
        if (strategy != Strategy::FromNeighbours) anchor(byWeights);
        if (strategy == Strategy::FromLandmarks) anchor(byWideSurroundings);
        if (strategy == Strategy::FromInputs) anchor(byAncestors);
        if (strategy == Strategy::FromInputs || strategy == Strategy::FromOutputs) anchor(byDescendants);
        if (strategy == Strategy::FromOutputs) anchor(byAncestors);
        findSurplus();
        spread();

        // What is cut off from every pair: beyond a long insertion, in an uncalled function, or not connected at all.
        for (const auto key : {byWeights, byStructure, byWideSurroundings, bySurroundings, byPattern, byInterface}) {
            anchor(key);
            spread();
        }
        for (const auto key : {byPlace, byAncestors, byInterface}) pairLookalikes(key);
        for (int round = 0; round < kMostRounds; ++round) {
            const std::size_t before = pairs_;
            for (VertexId vertex = 0; vertex < a_.size(); ++vertex) {
                if (pairing_.paired(0, vertex)) fresh_.push_back(vertex);
            }
            spread();
            if (pairs_ == before) break;
        }
        return std::move(pairing_);
    }

private:
    struct Nearby {
        VertexId vertex;
        int between;
        int penalty;
        Hash edge;  // By which the way to it leaves the pair.
    };

    struct Proposal {
        int points;
        int hints;
        std::uint32_t serial;  // The newest goes first.
        VertexId a;
        VertexId b;
        int bonus;  // The part of the points that weigh() does not give.
        auto operator<=>(const Proposal&) const = default;
    };

    bool available(VertexId a, VertexId b) const {
        return !pairing_.paired(0, a) && !pairing_.paired(1, b) && pairing_.compatible(a, b);
    }

    void take(VertexId a, VertexId b) {
        if (!available(a, b)) return;
        pairing_.pair(a, b);
        fresh_.push_back(a);
        if (++pairs_ % 4096 == 0) advance(progress_, "matching", pairs_, std::min(a_.size(), b_.size()));
    }

    void pairByPosition(const std::vector<VertexId>& a, const std::vector<VertexId>& b) {
        if (a.size() != b.size()) return;
        for (std::size_t i = 0; i < a.size(); ++i) take(a[i], b[i]);
    }

    std::array<std::vector<Keyed>, 2> freeVertices(Hash (*keyOf)(const Vertex&)) const {
        std::array<std::vector<Keyed>, 2> lists;
        for (const Side side : kSides) {
            const FlatGraph& graph = pairing_.graph(side);
            for (VertexId vertex = 0; vertex < graph.size(); ++vertex) {
                if (pairing_.paired(side, vertex)) continue;
                if (const Hash key = keyOf(graph[vertex])) lists[side].push_back({key, vertex});
            }
        }
        return lists;
    }

    void anchor(Hash (*keyOf)(const Vertex&)) {
        auto lists = freeVertices(keyOf);
        forEachSharedKey(lists, [&](std::span<const Keyed> a, std::span<const Keyed> b) {
            if (a.size() == 1 && b.size() == 1) take(a[0].vertex, b[0].vertex);
        });
    }

    /// Marks the free vertices of which some must stay free, and so are likely to have been inserted.
    void findSurplus() {
        for (const Side side : kSides) surplus_[side].assign(pairing_.graph(side).size(), true);
        auto lists = freeVertices(byKind);
        forEachSharedKey(lists, [&](std::span<const Keyed> a, std::span<const Keyed> b) {
            for (const Keyed& each : a) surplus_[0][each.vertex] = a.size() > b.size();
            for (const Keyed& each : b) surplus_[1][each.vertex] = b.size() > a.size();
        });
    }

    void pairLookalikes(Hash (*keyOf)(const Vertex&)) {
        auto lists = freeVertices(keyOf);
        forEachSharedKey(lists, [&](std::span<const Keyed> a, std::span<const Keyed> b) {
            std::size_t next = 0;
            for (const Keyed& each : a) {
                while (next < b.size() && pairing_.paired(1, b[next].vertex)) ++next;
                if (next == b.size()) return;
                take(each.vertex, b[next].vertex);
                spread();
            }
        });
    }

    /// What one link of a vertex says of pairing that vertex with `partner`, which is of the other side.
    int weighLink(Side side, const Link& link, Direction direction, VertexId partner) const {
        const VertexId mate = pairing_.mate(side, link.other);
        if (mate == kNoVertex) return 0;
        const VertexId reader = direction == Up ? partner : mate;
        const std::span<const Link> readers = pairing_.graph(1 - side).links(direction == Up ? mate : partner, Down);
        auto found =
            std::partition_point(readers.begin(), readers.end(), [&](const Link& each) { return each.other < reader; });
        int points = kLostNeighbour;
        for (std::size_t i = 0; i < kMostLinksWeighed && found != readers.end() && found->other == reader; ++i) {
            if ((found++)->key() == link.key()) return kSharedNeighbour;
            points = kNeighbourInOtherSlot;
        }
        return points;
    }

    int weigh(VertexId a, VertexId b) const {
        const std::array<VertexId, 2> pair{a, b};
        int twice = 0;
        for (const Side side : kSides) {
            for (const Direction direction : kDirections) {
                const std::span<const Link> links = pairing_.graph(side).links(pair[side], direction);
                for (const Link& link : links.first(std::min(links.size(), kMostLinksWeighed))) {
                    twice += weighLink(side, link, direction, pair[1 - side]);
                }
            }
        }
        return likeness(a_[a], b_[b]) + twice / 2;
    }

    void findNeighbours(Side side, VertexId vertex, Direction direction) {
        nearby_[side].clear();
        for (const Link& link : pairing_.graph(side).links(vertex, direction)) {
            if (!pairing_.paired(side, link.other)) nearby_[side].push_back({link.other, 0, 0, link.key()});
        }
    }

    void lookFurther(Side side, Direction direction) {
        std::vector<Nearby>& found = nearby_[side];
        for (std::size_t i = 0; i < found.size() && found.size() < kMostNearby; ++i) {
            const Nearby from = found[i];
            if (from.between == kFarthest) break;
            const int penalty = from.penalty + (surplus_[side][from.vertex] ? 0 : kNeededVertexBetween);
            const std::span<const Link> links = pairing_.graph(side).links(from.vertex, direction);
            for (const Link& link : links.first(std::min(links.size(), kMostLinksWeighed))) {
                const auto isIt = [&](const Nearby& each) { return each.vertex == link.other; };
                if (pairing_.paired(side, link.other) || std::any_of(found.begin(), found.end(), isIt)) continue;
                found.push_back({link.other, from.between + 1, penalty, direction == Up ? from.edge : link.key()});
            }
        }
    }

    /// Whether the neighbours continue alike on both sides, so that looking further would be wasted.
    bool continuesAlike(Direction direction) const {
        std::array<Hash, 2> sums{};
        for (const Side side : kSides) {
            for (const Nearby& each : nearby_[side]) {
                const Vertex& vertex = pairing_.graph(side)[each.vertex];
                sums[side] += mix(mix(vertex.outlook[direction].kinds[2], vertex.form), each.edge);
            }
        }
        return sums[0] == sums[1];
    }

    void submit(Proposal proposal, bool tied) {
        if (tied) {
            proposal.points += kTie;
            proposal.bonus += kTie;
            proposal.hints = sharedHints(a_, proposal.a, b_, proposal.b);
        }
        proposal.serial = ++serial_;
        queue_.push(proposal);
    }

    void proposeAllCombinations() {
        batch_.clear();
        for (const Nearby& a : nearby_[0]) {
            for (const Nearby& b : nearby_[1]) {
                if (!pairing_.compatible(a.vertex, b.vertex)) continue;
                const int between = a.between + b.between;
                const int bonus = between == 0 ? 0 : kDistantNeighbour - between - (a.edge == b.edge ? 0 : 2);
                const int points = weigh(a.vertex, b.vertex) + bonus;
                // Past free vertices on both sides, any two graphs have some op in common.
                const bool adrift = a.between > 0 && b.between > 0 && a_[a.vertex].form != b_[b.vertex].form;
                if (points < (adrift ? kEnoughAdrift : kEnough)) continue;
                const int penalty = a.penalty + b.penalty;
                batch_.push_back({points + penalty, 0, 0, a.vertex, b.vertex, bonus + penalty});
            }
        }
        std::sort(batch_.begin(), batch_.end());
        for (auto run = batch_.begin(); run != batch_.end();) {
            const auto end =
                std::find_if(run, batch_.end(), [&](const Proposal& p) { return p.points != run->points; });
            for (auto each = run; each != end; ++each) {
                submit(*each,
                       std::any_of(run, end, [&](const Proposal& p) { return (p.a == each->a) != (p.b == each->b); }));
            }
            run = end;
        }
    }

    /// For a high fan-out: each neighbour gets one proposal, by the finest key that the other side has too.
    void proposeBySorting() {
        for (const auto keyOf : {byPlace, byWideSurroundings, bySurroundings, byLabel, byPattern, byForm, byKind}) {
            for (const bool withEdge : {true, false}) {
                std::array<std::vector<Keyed>, 2> lists;
                for (const Side side : kSides) {
                    for (const Nearby& each : nearby_[side]) {
                        if (proposedIn_[side][each.vertex] == sorting_) continue;
                        const Hash key = keyOf(pairing_.graph(side)[each.vertex]);
                        lists[side].push_back({mix(key, withEdge ? each.edge : 0), each.vertex});
                    }
                }
                forEachSharedKey(lists, [&](std::span<const Keyed> a, std::span<const Keyed> b) {
                    for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
                        proposedIn_[0][a[i].vertex] = proposedIn_[1][b[i].vertex] = sorting_;
                        submit({weigh(a[i].vertex, b[i].vertex), 0, 0, a[i].vertex, b[i].vertex, 0},
                               a.size() + b.size() > 2);
                    }
                });
            }
        }
        ++sorting_;
    }

    void proposeAround(VertexId a) {
        for (const Direction direction : kDirections) {
            findNeighbours(0, a, direction);
            if (nearby_[0].empty()) continue;
            findNeighbours(1, pairing_.mate(0, a), direction);
            if (nearby_[1].empty()) continue;
            if (nearby_[0].size() * nearby_[1].size() > kMostToCross) {
                proposeBySorting();
                continue;
            }
            if (!continuesAlike(direction)) {
                for (const Side side : kSides) lookFurther(side, direction);
            }
            proposeAllCombinations();
        }
    }

    void spread() {
        while (true) {
            for (const VertexId vertex : fresh_) proposeAround(vertex);
            fresh_.clear();
            if (queue_.empty()) return;
            Proposal best = queue_.top();
            queue_.pop();
            if (!available(best.a, best.b)) continue;
            // Pairs made since may speak against it.
            const int points = weigh(best.a, best.b) + best.bonus;
            if (points >= best.points) {
                take(best.a, best.b);
            } else {
                best.points = points;
                queue_.push(best);
            }
        }
    }

    Pairing pairing_;
    const FlatGraph& a_;
    const FlatGraph& b_;
    Progress* progress_;
    std::size_t pairs_ = 0;
    std::vector<VertexId> fresh_;  // Of A: paired, but yet to propose.
    std::priority_queue<Proposal> queue_;
    std::uint32_t serial_ = 0;
    std::array<std::vector<Nearby>, 2> nearby_;
    std::array<std::vector<bool>, 2> surplus_;
    std::vector<Proposal> batch_;
    std::uint32_t sorting_ = 1;  // Numbers the calls of proposeBySorting.
    std::array<std::vector<std::uint32_t>, 2> proposedIn_{std::vector<std::uint32_t>(a_.size()),
                                                          std::vector<std::uint32_t>(b_.size())};
};

}  // namespace

Pairing growPairing(const FlatGraph& a, const FlatGraph& b, Strategy strategy, Progress* progress) {
    return Growth(a, b, progress).run(strategy);
}

}  // namespace opscope::matching
