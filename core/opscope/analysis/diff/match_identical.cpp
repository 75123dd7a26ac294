// Isomorphism by partition refinement. Vertices that cannot yet be told apart share a cell, which has as many of one
// graph as of the other. Cells split by their edges into another cell; the largest part of a split need not be used
// in turn, which bounds the work by edges * log(vertices). Where nothing splits, the graph is symmetric: one pair is
// picked, and its consequences are followed before the next.
#include <algorithm>
#include <utility>

#include <opscope/analysis/diff/match_pairing.h>

namespace opscope::matching {
namespace {

class Partition {
public:
    Partition(const FlatGraph& a, const FlatGraph& b) : graphs_{&a, &b} {}

    bool solve() {
        if (!start() || !refine()) return false;
        for (VertexId vertex = 0; vertex < graphs_[0]->size(); ++vertex) {
            if (cells_[members_[0].cell[vertex]].size() > 1 && !choosePartner(vertex)) return false;
        }
        return true;
    }

    Pairing pairing() const {
        Pairing result(*graphs_[0], *graphs_[1]);
        for (const Cell& cell : cells_) result.pair(members_[0].order[cell.begin], members_[1].order[cell.begin]);
        return result;
    }

private:
    /// The same range of both sides' orders.
    struct Cell {
        std::uint32_t begin = 0;
        std::uint32_t end = 0;
        std::uint32_t parent = 0;
        bool waiting = false;
        std::uint32_t size() const { return end - begin; }
    };

    struct Touch {
        std::uint32_t cell;
        Hash edges;
        VertexId vertex;
        auto operator<=>(const Touch&) const = default;
        bool alike(const Touch& other) const { return cell == other.cell && edges == other.edges; }
    };

    struct Members {
        std::vector<VertexId> order;
        std::vector<std::uint32_t> position;  // These three are by vertex.
        std::vector<std::uint32_t> cell;
        std::vector<Hash> edges;
        std::vector<Touch> touched;
    };

    bool start() {
        const VertexId count = graphs_[0]->size();
        std::array<std::vector<std::pair<Hash, VertexId>>, 2> sorted;
        for (const Side side : kSides) {
            sorted[side].reserve(count);
            for (VertexId vertex = 0; vertex < count; ++vertex) {
                sorted[side].emplace_back((*graphs_[side])[vertex].place, vertex);
            }
            std::sort(sorted[side].begin(), sorted[side].end());
            members_[side].order.resize(count);
            members_[side].position.resize(count);
            members_[side].cell.resize(count);
            members_[side].edges.resize(count);
        }
        for (std::uint32_t i = 0; i < count; ++i) {
            if (sorted[0][i].first != sorted[1][i].first) return false;
            if (i == 0 || sorted[0][i].first != sorted[0][i - 1].first) {
                cells_.push_back({.begin = i, .end = i});
                enqueue(lastCell());
            }
            ++cells_.back().end;
            for (const Side side : kSides) {
                const VertexId vertex = sorted[side][i].second;
                members_[side].order[i] = vertex;
                members_[side].position[vertex] = i;
                members_[side].cell[vertex] = lastCell();
            }
        }
        return true;
    }

    std::uint32_t lastCell() const { return static_cast<std::uint32_t>(cells_.size() - 1); }

    void enqueue(std::uint32_t cell) {
        if (cells_[cell].waiting) return;
        cells_[cell].waiting = true;
        waiting_.push_back(cell);
    }

    void openCell(std::uint32_t parent) {
        cells_.push_back({.begin = cells_[parent].end, .end = cells_[parent].end, .parent = parent});
    }

    /// Moves a vertex of each side from the newest cell's parent into it.
    void moveToNewest(const std::array<VertexId, 2>& vertices) {
        const std::uint32_t target = --cells_.back().begin;
        --cells_[cells_.back().parent].end;
        for (const Side side : kSides) {
            Members& members = members_[side];
            const VertexId displaced = members.order[target];
            std::swap(members.order[members.position[vertices[side]]], members.order[target]);
            std::swap(members.position[vertices[side]], members.position[displaced]);
            members.cell[vertices[side]] = lastCell();
        }
    }

    void touchNeighbours(Side side, const Cell& cell) {
        Members& members = members_[side];
        members.touched.clear();
        for (std::uint32_t i = cell.begin; i < cell.end; ++i) {
            for (const Direction direction : kDirections) {
                for (const Link& link : graphs_[side]->links(members.order[i], direction)) {
                    if (members.edges[link.other] == 0) {
                        members.touched.push_back({members.cell[link.other], 0, link.other});
                    }
                    members.edges[link.other] += mix(direction, link.key());
                }
            }
        }
        for (Touch& touch : members.touched) touch.edges = std::exchange(members.edges[touch.vertex], 0);
        std::sort(members.touched.begin(), members.touched.end());
    }

    /// Splits the cell of the touched vertex at `first`, and returns where the next cell's begin.
    std::size_t split(std::size_t first) {
        const std::vector<Touch>& touched = members_[0].touched;
        const std::uint32_t parent = touched[first].cell;
        const std::uint32_t firstNew = lastCell() + 1;
        std::uint32_t largest = parent;
        while (first < touched.size() && touched[first].cell == parent) {
            std::size_t end = first;
            while (end < touched.size() && touched[end].alike(touched[first])) ++end;
            if (end - first < cells_[parent].size()) {
                openCell(parent);
                for (std::size_t i = first; i < end; ++i) {
                    moveToNewest({touched[i].vertex, members_[1].touched[i].vertex});
                }
            }
            first = end;
        }
        for (std::uint32_t cell = firstNew; cell <= lastCell() && !cells_[parent].waiting; ++cell) {
            if (cells_[cell].size() > cells_[largest].size()) largest = cell;
        }
        for (std::uint32_t cell = firstNew; cell <= lastCell(); ++cell) {
            if (cell != largest) enqueue(cell);
        }
        if (largest != parent) enqueue(parent);
        return first;
    }

    /// False if the two sides split differently.
    bool refine() {
        bool balanced = true;
        while (!waiting_.empty()) {
            const std::uint32_t cell = waiting_.back();
            waiting_.pop_back();
            cells_[cell].waiting = false;
            if (!balanced) continue;
            for (const Side side : kSides) touchNeighbours(side, cells_[cell]);
            const std::vector<Touch>& a = members_[0].touched;
            const std::vector<Touch>& b = members_[1].touched;
            balanced = std::equal(a.begin(), a.end(), b.begin(), b.end(),
                                  [](const Touch& x, const Touch& y) { return x.alike(y); });
            for (std::size_t first = 0; balanced && first < a.size();) first = split(first);
        }
        return balanced;
    }

    bool tryPair(VertexId a, VertexId b) {
        const std::size_t before = cells_.size();
        openCell(members_[0].cell[a]);
        moveToNewest({a, b});
        enqueue(lastCell());
        if (refine()) return true;
        for (; cells_.size() > before; cells_.pop_back()) {
            const Cell& cell = cells_.back();
            cells_[cell.parent].end = cell.end;
            for (Members& members : members_) {
                for (std::uint32_t i = cell.begin; i < cell.end; ++i) members.cell[members.order[i]] = cell.parent;
            }
        }
        return false;
    }

    bool choosePartner(VertexId vertex) {
        constexpr std::uint32_t kMostHintsCompared = 32;
        const Cell cell = cells_[members_[0].cell[vertex]];
        const std::vector<VertexId>& order = members_[1].order;
        VertexId likeliest = members_[1].cell[vertex] == members_[0].cell[vertex] ? vertex : order[cell.begin];
        int mostHints = sharedHints(*graphs_[0], vertex, *graphs_[1], likeliest);
        for (std::uint32_t i = 0; i < std::min(cell.size(), kMostHintsCompared); ++i) {
            const int hints = sharedHints(*graphs_[0], vertex, *graphs_[1], order[cell.begin + i]);
            if (hints <= mostHints) continue;
            mostHints = hints;
            likeliest = order[cell.begin + i];
        }
        if (tryPair(vertex, likeliest)) return true;

        // Regular patterns, such as rings of different lengths, look alike until one vertex is singled out.
        const std::vector<VertexId> others(order.begin() + cell.begin, order.begin() + cell.end);
        for (const VertexId other : others) {
            if (retries_ == 0) break;
            --retries_;
            if (tryPair(vertex, other)) return true;
        }
        return false;
    }

    std::array<const FlatGraph*, 2> graphs_;
    std::array<Members, 2> members_;
    std::vector<Cell> cells_;
    std::vector<std::uint32_t> waiting_;
    std::size_t retries_ = 1000;
};

}  // namespace

std::optional<Pairing> pairIdentical(const FlatGraph& a, const FlatGraph& b) {
    if (a.size() != b.size() || a.fingerprint != b.fingerprint) return std::nullopt;
    Partition partition(a, b);
    if (!partition.solve()) return std::nullopt;
    return partition.pairing();
}

}  // namespace opscope::matching
