// A local search. The cost of a pairing is what a diff would report: each free node, and each pair that differs in
// label or wiring. A move gives one vertex another partner, or none, and is kept if the cost around it falls.
// Where no single move helps, a chain of them may: swapping two like branches costs more until it is complete.
#include <algorithm>
#include <utility>

#include <opscope/analysis/diff/match_pairing.h>
#include <opscope/base/progress.h>

namespace opscope::matching {
namespace {

constexpr std::size_t kDifference = 100;
constexpr std::size_t kFurtherChange = 10;  // Of a pair that differs already.
constexpr std::size_t kDetour = 1;          // An operand that comes through free nodes.
constexpr std::size_t kMostVisited = 32;    // By one walk, or in one list of candidates.
constexpr std::size_t kLongestChain = 40;
constexpr std::size_t kWorkForChains = 100000;  // In edges and vertices visited.
constexpr int kMostPasses = 8;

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

std::span<const Link> few(std::span<const Link> links) {
    return links.first(std::min(links.size(), kMostVisited));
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
            if (!improved && (total < 2 * kDifference || !improveByChains())) break;
            total = survey();
        }
        return total;
    }

private:
    struct Move {
        VertexId vertex;
        VertexId partner;
        VertexId former;  // The vertex's partner before.
        VertexId rival;   // The partner's.
    };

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

    /// Gives `vertex` this partner, or none, and returns the rise in cost. With `exchange`, the two that lose their
    /// partners are paired with each other.
    std::ptrdiff_t move(Side side, VertexId vertex, VertexId partner, bool exchange) {
        const VertexId former = pairing_.mate(side, vertex);
        const VertexId rival = partner == kNoVertex ? kNoVertex : pairing_.mate(1 - side, partner);
        affected_.clear();
        for (const VertexId each : {vertex, rival}) addAffected(side, each);
        for (const VertexId each : {partner, former}) addAffected(1 - side, each);
        sortUnique(affected_);
        const auto before = static_cast<std::ptrdiff_t>(affectedCost());
        moves_.push_back({vertex, partner, former, rival});
        pairing_.release(side, vertex);
        if (rival != kNoVertex) pairing_.release(side, rival);
        join(side, vertex, partner);
        if (exchange) join(side, rival, former);
        return static_cast<std::ptrdiff_t>(affectedCost()) - before;
    }

    /// Undoes all but the first `count` moves.
    void keepMoves(Side side, std::size_t count) {
        for (; moves_.size() > count; moves_.pop_back()) {
            const Move& last = moves_.back();
            pairing_.release(side, last.vertex);
            if (last.rival != kNoVertex) pairing_.release(side, last.rival);
            join(side, last.vertex, last.former);
            join(side, last.rival, last.partner);
        }
        moves_.clear();
    }

    bool tryMove(Side side, VertexId vertex, VertexId partner) {
        if (pairing_.mate(side, vertex) == partner) return false;
        const bool displacesTwo =
            partner != kNoVertex && pairing_.paired(side, vertex) && pairing_.paired(1 - side, partner);
        for (const bool exchange : {true, false}) {
            if (exchange && !displacesTwo) continue;
            const bool better = move(side, vertex, partner, exchange) < 0;
            keepMoves(side, better ? 1 : 0);
            if (better) return true;
        }
        return false;
    }

    /// The first few neighbours, then those behind the free ones.
    std::vector<Link> neighbours(Side side, VertexId vertex, Direction direction) {
        const FlatGraph& graph = pairing_.graph(side);
        const std::span<const Link> direct = few(graph.links(vertex, direction));
        std::vector<Link> found(direct.begin(), direct.end());
        for (const Link& link : direct) {
            if (pairing_.paired(side, link.other) || found.size() >= kMostVisited) continue;
            for (const Link& next : few(graph.links(link.other, direction))) {
                found.push_back({next.other, direction == Up ? link.slot : next.slot, next.port});
            }
        }
        work_ += found.size();
        return found;
    }

    /// Appends the pairs of neighbours that would follow from the pair at `index`.
    void extendChain(Side side, std::size_t index, Direction direction) {
        const auto [vertex, partner] = chain_[index];
        const std::vector<Link> own = neighbours(side, vertex, direction);
        const std::vector<Link> others = neighbours(1 - side, partner, direction);
        const auto among = [](const std::vector<Link>& links, VertexId wanted) {
            return std::any_of(links.begin(), links.end(), [&](const Link& link) { return link.other == wanted; });
        };
        for (const Link& x : own) {
            if (!movable(side, x.other) || among(others, pairing_.mate(side, x.other))) continue;
            for (const Link& y : others) {
                if (x.key() != y.key() || pairing_.graph(side)[x.other].kind != pairing_.graph(1 - side)[y.other].kind)
                    continue;
                const auto clashes = [&](const auto& pair) { return pair.first == x.other || pair.second == y.other; };
                if (among(own, pairing_.mate(1 - side, y.other)) || std::any_of(chain_.begin(), chain_.end(), clashes))
                    continue;
                if (chain_.size() < kLongestChain) chain_.emplace_back(x.other, y.other);
            }
        }
    }

    /// Pairs the two, then their neighbours in turn, and keeps as much of that as costs least.
    bool tryChain(Side side, VertexId vertex, VertexId partner, Direction direction, bool exchange) {
        std::ptrdiff_t rise = 0;
        std::ptrdiff_t lowest = 0;
        std::size_t best = 0;
        chain_.assign(1, {vertex, partner});
        for (std::size_t i = 0; i < chain_.size(); ++i) {
            const auto [own, other] = chain_[i];
            if (pairing_.mate(side, own) != other) rise += move(side, own, other, exchange);
            if (rise < lowest) {
                lowest = rise;
                best = moves_.size();
            }
            extendChain(side, i, direction);
        }
        keepMoves(side, best);
        return best > 0;
    }

    bool improveByChains() {
        const std::size_t start = work_;
        bool improved = false;
        for (const Side side : kSides) {
            for (const auto& [kind, vertex] : troubled_[side]) {
                if (chainWork_ + (work_ - start) > kWorkForChains || !movable(side, vertex)) continue;
                for (const VertexId candidate : candidatesFor(side, vertex)) {
                    for (const Direction direction : kDirections) {
                        if (tryChain(side, vertex, candidate, direction, true) ||
                            tryChain(side, vertex, candidate, direction, false))
                            improved = true;
                    }
                }
            }
        }
        chainWork_ += std::exchange(work_, start) - start;
        return improved;
    }

    /// Those next to its neighbours' partners, and those with its label that are troubled too.
    std::vector<VertexId> candidatesFor(Side side, VertexId vertex) {
        const Vertex& self = pairing_.graph(side)[vertex];
        const FlatGraph& other = pairing_.graph(1 - side);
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

    /// Inputs and outputs are known by position, and an owner's partner decides for all in its blocks.
    bool movable(Side side, VertexId vertex) const {
        const FlatGraph& graph = pairing_.graph(side);
        return graph[vertex].role == Role::Node && keyedSubgraphs(graph.graph.nodes[graph[vertex].index]).empty();
    }

    bool improve(Side side, VertexId vertex) {
        if (!movable(side, vertex)) return false;
        bool improved = false;
        for (const VertexId candidate : candidatesFor(side, vertex)) {
            if (tryMove(side, vertex, candidate)) improved = true;
        }
        return tryMove(side, vertex, kNoVertex) || improved;
    }

    Pairing& pairing_;
    std::size_t work_ = 0;
    std::size_t chainWork_ = 0;
    std::vector<Move> moves_;
    std::vector<std::pair<VertexId, VertexId>> chain_;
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
