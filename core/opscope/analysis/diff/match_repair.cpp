// A local search. The cost of a pairing is what a diff would report: each free node, and each pair that differs in
// label or wiring. A move gives one vertex another partner, or none, and is kept if the cost around it falls.
#include <algorithm>

#include <opscope/analysis/diff/match_pairing.h>
#include <opscope/base/progress.h>

namespace opscope::matching {
namespace {

constexpr std::size_t kDifference = 100;
constexpr std::size_t kFurtherChange = 10;  // Of a pair that differs already.
constexpr std::size_t kDetour = 1;          // An operand that comes through free nodes.
constexpr std::size_t kMostVisited = 32;    // By one walk, or in one list of candidates.
constexpr int kMostPasses = 6;

struct Located {
    Side side;
    VertexId vertex;
    auto operator<=>(const Located&) const = default;
};

template <class T>
void sortUnique(std::vector<T>& items) {
    std::sort(items.begin(), items.end());
    items.erase(std::unique(items.begin(), items.end()), items.end());
}

class Repair {
public:
    explicit Repair(Pairing& pairing) : pairing_(pairing) {}

    std::size_t run(Progress* progress) {
        const std::size_t budget = 300000 + 10 * std::size_t{pairing_.graph(0).size() + pairing_.graph(1).size()};
        std::size_t total = survey();
        for (int pass = 0; pass < kMostPasses; ++pass) {
            advance(progress, "refining the match", static_cast<std::size_t>(pass), kMostPasses);
            bool improved = false;
            for (const Side side : kSides) {
                for (const auto& [kind, vertex] : troubled_[side]) {
                    if (work_ < budget && improve(side, vertex)) improved = true;
                }
            }
            if (!improved) break;
            total = survey();
        }
        return total;
    }

private:
    /// Finds the vertices that cost something, and returns the total.
    std::size_t survey() {
        const std::size_t work = work_;
        std::size_t total = 0;
        for (auto& list : troubled_) list.clear();
        for (const Side side : kSides) {
            for (VertexId vertex = 0; vertex < pairing_.graph(side).size(); ++vertex) {
                if (side == 1 && pairing_.paired(side, vertex)) continue;
                const std::size_t points = cost({side, vertex});
                if (points == 0) continue;
                total += points;
                const Hash kind = pairing_.graph(side)[vertex].kind;
                troubled_[side].emplace_back(kind, vertex);
                if (pairing_.paired(side, vertex)) troubled_[1].emplace_back(kind, pairing_.mate(side, vertex));
            }
        }
        for (auto& list : troubled_) std::sort(list.begin(), list.end());
        work_ = work;
        return total;
    }

    /// Extends `found` with what its free vertices link to, and so on.
    void walkThroughFree(Side side, Direction direction, std::vector<VertexId>& found) {
        for (std::size_t i = 0; i < found.size(); ++i) {
            if (pairing_.paired(side, found[i])) continue;
            for (const Link& link : pairing_.graph(side).links(found[i], direction)) {
                if (found.size() >= kMostVisited) return;
                ++work_;
                if (std::find(found.begin(), found.end(), link.other) == found.end()) found.push_back(link.other);
            }
        }
    }

    /// Whether two operands come from the same place, if free nodes are looked through.
    bool joinedByDetour(VertexId a, VertexId b) {
        if (pairing_.paired(0, a) && pairing_.paired(1, b)) return false;
        sources_[0].assign(1, a);
        sources_[1].assign(1, b);
        for (const Side side : kSides) walkThroughFree(side, Up, sources_[side]);
        bool rooted = false;
        for (const VertexId source : sources_[0]) {
            const VertexId mate = pairing_.mate(0, source);
            if (mate == kNoVertex) continue;
            if (std::find(sources_[1].begin(), sources_[1].end(), mate) != sources_[1].end()) return true;
            rooted = true;
        }
        return !rooted && std::none_of(sources_[1].begin(), sources_[1].end(),
                                       [&](VertexId source) { return pairing_.paired(1, source); });
    }

    /// Leaves in `unexplained_` the operands that the other side does not have directly.
    void dropEqualOperands(const std::array<VertexId, 2>& pair) {
        const auto identity = [&](Side side, const Link& link) {
            return std::pair(link.key(), side == 0 ? pairing_.mate(0, link.other) : link.other);
        };
        for (const Side side : kSides) {
            operands_[side].clear();
            unexplained_[side].clear();
            for (const Link& link : pairing_.graph(side).links(pair[side], Up)) {
                if (link.slot != Link::kUnread) operands_[side].push_back(link);
                ++work_;
            }
            std::sort(operands_[side].begin(), operands_[side].end(),
                      [&](const Link& x, const Link& y) { return identity(side, x) > identity(side, y); });
        }
        auto& [a, b] = operands_;
        while (!a.empty() || !b.empty()) {
            if (!a.empty() && !b.empty() && identity(0, a.back()) == identity(1, b.back())) {
                a.pop_back();
                b.pop_back();
                continue;
            }
            const Side side = b.empty() || (!a.empty() && identity(0, a.back()) < identity(1, b.back())) ? 0 : 1;
            unexplained_[side].push_back(operands_[side].back());
            operands_[side].pop_back();
        }
    }

    /// A pair's cost is that of its vertex in A.
    std::size_t cost(const Located& at) {
        ++work_;
        if (!pairing_.paired(at.side, at.vertex)) return kDifference;
        if (at.side == 1) return 0;
        const VertexId mate = pairing_.mate(0, at.vertex);
        const Vertex& a = pairing_.graph(0)[at.vertex];
        const Vertex& b = pairing_.graph(1)[mate];
        if (!pairing_.compatible(at.vertex, mate)) return 2 * kDifference + kFurtherChange;

        dropEqualOperands({at.vertex, mate});
        std::size_t detours = 0;
        std::vector<Link>& others = unexplained_[1];
        const std::size_t unexplained = std::max(unexplained_[0].size(), others.size());
        for (std::size_t i = 0; unexplained <= kMostVisited && i < unexplained_[0].size(); ++i) {
            const Link& link = unexplained_[0][i];
            const auto found = std::find_if(others.begin(), others.end(), [&](const Link& other) {
                return other.slot == link.slot && joinedByDetour(link.other, other.other);
            });
            if (found == others.end()) continue;
            others.erase(found);
            ++detours;
        }
        std::size_t changes = unexplained - detours;
        if (a.label != b.label) changes += a.form == b.form ? 1 : 2;
        return detours * kDetour + (changes == 0 ? 0 : kDifference + (changes - 1) * kFurtherChange);
    }

    /// Adds the vertices whose cost depends on this one's partner.
    void addAffected(Side side, VertexId vertex) {
        if (vertex == kNoVertex) return;
        walk_.clear();
        for (const Link& link : pairing_.graph(side).links(vertex, Down)) walk_.push_back(link.other);
        walkThroughFree(side, Down, walk_);
        walk_.push_back(vertex);
        work_ += walk_.size();
        for (const VertexId each : walk_) {
            affected_.push_back({side, each});
            if (pairing_.paired(side, each)) affected_.push_back({1 - side, pairing_.mate(side, each)});
        }
    }

    std::size_t affectedCost() {
        std::size_t total = 0;
        for (const Located& each : affected_) total += cost(each);
        return total;
    }

    void join(Side side, VertexId vertex, VertexId partner) {
        if (vertex == kNoVertex || partner == kNoVertex) return;
        pairing_.pair(side == 0 ? vertex : partner, side == 0 ? partner : vertex);
    }

    /// Gives `vertex` this partner, or none. Those that lose theirs are paired with each other, or left free.
    bool tryMove(Side side, VertexId vertex, VertexId partner) {
        const VertexId former = pairing_.mate(side, vertex);
        const VertexId rival = partner == kNoVertex ? kNoVertex : pairing_.mate(1 - side, partner);
        if (former == partner) return false;
        affected_.clear();
        for (const VertexId each : {vertex, rival}) addAffected(side, each);
        for (const VertexId each : {partner, former}) addAffected(1 - side, each);
        sortUnique(affected_);
        const std::size_t before = affectedCost();
        const auto releaseBoth = [&] {
            pairing_.release(side, vertex);
            if (rival != kNoVertex) pairing_.release(side, rival);
        };
        for (const bool exchange : {true, false}) {
            if (exchange && (rival == kNoVertex || former == kNoVertex)) continue;
            releaseBoth();
            join(side, vertex, partner);
            if (exchange) join(side, rival, former);
            if (affectedCost() < before) return true;
        }
        releaseBoth();
        join(side, vertex, former);
        join(side, rival, partner);
        return false;
    }

    /// Those next to its neighbours' partners, and those with its label that are troubled too.
    std::vector<VertexId> candidatesFor(Side side, VertexId vertex) {
        const Vertex& self = pairing_.graph(side)[vertex];
        const FlatGraph& other = pairing_.graph(1 - side);
        const auto few = [](std::span<const Link> links) { return links.first(std::min(links.size(), kMostVisited)); };
        std::vector<VertexId> found;
        for (const Direction direction : kDirections) {
            for (const Link& link : few(pairing_.graph(side).links(vertex, direction))) {
                const VertexId mate = pairing_.mate(side, link.other);
                if (mate == kNoVertex) continue;
                const Direction back = direction == Up ? Down : Up;
                walk_.clear();
                for (const Link& each : few(other.links(mate, back))) walk_.push_back(each.other);
                walkThroughFree(1 - side, back, walk_);
                for (const VertexId each : walk_) {
                    if (other[each].kind == self.kind) found.push_back(each);
                }
            }
        }
        const auto& troubled = troubled_[1 - side];
        auto next = std::lower_bound(troubled.begin(), troubled.end(), std::pair(self.kind, VertexId{0}));
        for (std::size_t i = 0; i < kMostVisited && next != troubled.end() && next->first == self.kind; ++i, ++next) {
            if (other[next->second].content == self.content) found.push_back(next->second);
        }
        sortUnique(found);
        return found;
    }

    bool improve(Side side, VertexId vertex) {
        // The main block's inputs and outputs are known by position, and an owner's partner decides for its blocks.
        const Vertex& self = pairing_.graph(side)[vertex];
        if (self.role != Role::Node) return false;
        if (!keyedSubgraphs(pairing_.graph(side).graph.nodes[self.index]).empty()) return false;
        bool improved = false;
        for (const VertexId candidate : candidatesFor(side, vertex)) {
            if (tryMove(side, vertex, candidate)) improved = true;
        }
        return tryMove(side, vertex, kNoVertex) || improved;
    }

    Pairing& pairing_;
    std::size_t work_ = 0;
    std::array<std::vector<std::pair<Hash, VertexId>>, 2> troubled_;  // With their kinds, sorted.

    // Kept only for their memory.
    std::array<std::vector<VertexId>, 2> sources_;
    std::array<std::vector<Link>, 2> operands_;
    std::array<std::vector<Link>, 2> unexplained_;
    std::vector<VertexId> walk_;
    std::vector<Located> affected_;
};

}  // namespace

std::size_t repairPairing(Pairing& pairing, Progress* progress) {
    return Repair(pairing).run(progress);
}

}  // namespace opscope::matching
