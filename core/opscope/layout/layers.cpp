#include <algorithm>
#include <utility>

#include <opscope/layout/layers.h>

namespace opscope {
namespace {

using Role = Piece::Role;

// Priorities. A lane is a link between two rows that it only passes.
constexpr int kSpine = 6;
constexpr int kLongestPath = 5;
constexpr int kLane = 4;
constexpr int kTight = 3;
constexpr int kShort = 2;
constexpr int kLaneEnd = 1;
constexpr int kTurn = 0;

struct Ranks {
    std::vector<std::uint32_t> earliest;
    std::vector<std::uint32_t> row;
    std::uint32_t exitRow = 1;
};

/// Producers first. Where only cycles remain, the vertex that is first in reading order breaks one.
std::vector<std::uint32_t> topologicalOrder(const std::vector<std::vector<std::uint32_t>>& successors) {
    std::vector<int> waiting(successors.size());
    for (const std::vector<std::uint32_t>& targets : successors) {
        for (const std::uint32_t target : targets) ++waiting[target];
    }
    std::vector<std::uint32_t> order;
    for (std::uint32_t v = 0; v < successors.size(); ++v) {
        if (waiting[v] == 0) order.push_back(v);
    }
    std::uint32_t forced = 0;
    for (std::size_t next = 0; next < successors.size(); ++next) {
        if (next == order.size()) {
            while (waiting[forced] <= 0) ++forced;
            waiting[forced] = 0;
            order.push_back(forced);
        }
        for (const std::uint32_t target : successors[order[next]]) {
            if (--waiting[target] == 0) order.push_back(target);
        }
    }
    return order;
}

/// Each vertex goes as low as its consumers allow, so a side computation sits beside its use.
Ranks rankVertices(const Piece& piece) {
    const std::size_t count = piece.vertices.size();
    std::vector<std::vector<std::uint32_t>> successors(count);
    for (const Piece::Link& link : piece.links) {
        const std::uint32_t from = piece.outlets[link.outlet].vertex;
        if (piece.vertices[from].role != Role::Entry && piece.vertices[link.to].role != Role::Exit) {
            successors[from].push_back(link.to);
        }
    }
    const std::vector<std::uint32_t> order = topologicalOrder(successors);
    std::vector<bool> ranked(count);
    Ranks ranks{.earliest = std::vector<std::uint32_t>(count, 1)};
    for (const std::uint32_t v : order) {
        ranked[v] = true;
        std::erase_if(successors[v], [&](std::uint32_t target) { return ranked[target]; });
        for (const std::uint32_t target : successors[v]) {
            ranks.earliest[target] = std::max(ranks.earliest[target], ranks.earliest[v] + 1);
        }
        ranks.exitRow = std::max(ranks.exitRow, ranks.earliest[v] + 1);
    }
    ranks.row.resize(count);
    for (std::size_t i = count; i-- > 0;) {
        const std::uint32_t v = order[i];
        if (piece.vertices[v].role == Role::Entry) ranks.earliest[v] = 0;
        if (piece.vertices[v].role == Role::Exit) ranks.earliest[v] = ranks.exitRow;
        ranks.row[v] = successors[v].empty() ? ranks.earliest[v] : ranks.exitRow;
        for (const std::uint32_t target : successors[v]) ranks.row[v] = std::min(ranks.row[v], ranks.row[target] - 1);
    }
    return ranks;
}

class LayerBuilder {
public:
    explicit LayerBuilder(const Piece& piece) : piece_(piece), ranks_(rankVertices(piece)) {}

    Layers build() {
        layers_.rows.resize(ranks_.exitRow + 1);
        layers_.gaps.resize(ranks_.exitRow + 1);
        for (std::size_t v = 0; v < piece_.vertices.size(); ++v) {
            const Piece::Vertex& vertex = piece_.vertices[v];
            addSlot({ranks_.row[v], vertex.width / 2, vertex.width / 2, vertex.height});
        }
        for (const Piece::Outlet& outlet : piece_.outlets) {
            if (outlet.labelWidth == 0) continue;
            Layers::Slot& slot = layers_.slots[outlet.vertex];
            slot.right = std::max(slot.right, outlet.offset + kLabelGap + outlet.labelWidth);
            slot.height = std::max(slot.height, piece_.vertices[outlet.vertex].height + kLabelGap + outlet.labelHeight);
        }
        for (std::size_t i = 0; i < piece_.links.size(); ++i) {
            const Piece::Link& link = piece_.links[i];
            if (i > 0 && piece_.links[i - 1].outlet != link.outlet) trunk_.clear();
            const Piece::Outlet& outlet = piece_.outlets[link.outlet];
            const bool down = ranks_.row[outlet.vertex] < ranks_.row[link.to];
            layers_.routes.push_back(down ? descend(outlet, link) : climb(outlet, link));
            if (!link.spine || !down) continue;
            for (std::uint32_t at = layers_.routes[i].arrival; at != Layers::kNone;
                 at = layers_.segments[at].previous) {
                Layers::Segment& segment = layers_.segments[at];
                segment.priority = kSpine;
                layers_.slots[segment.upper].spine = layers_.slots[segment.lower].spine = true;
            }
        }
        return std::move(layers_);
    }

private:
    std::uint32_t addSlot(const Layers::Slot& slot) {
        layers_.slots.push_back(slot);
        return layers_.rows[slot.row].emplace_back(layers_.slots.size() - 1);
    }

    std::uint32_t addSegment(const Layers::Segment& segment) {
        layers_.segments.push_back(segment);
        return layers_.gaps[layers_.slots[segment.upper].row].emplace_back(layers_.segments.size() - 1);
    }

    std::uint32_t continueFrom(std::uint32_t previous, std::uint32_t lower, double offset, int priority) {
        return addSegment({layers_.segments[previous].lower, lower, 0, offset, priority, previous});
    }

    int priorityBetween(std::uint32_t from, std::uint32_t to) const {
        if (ranks_.earliest[from] + 1 != ranks_.earliest[to]) return kShort;
        return ranks_.earliest[to] == ranks_.row[to] ? kLongestPath : kTight;
    }

    Layers::Route descend(const Piece::Outlet& outlet, const Piece::Link& link) {
        const std::uint32_t top = ranks_.row[outlet.vertex];
        const std::size_t passed = ranks_.row[link.to] - top - 1;
        if (passed == 0) {
            const int priority = priorityBetween(outlet.vertex, link.to);
            return {addSegment({outlet.vertex, link.to, outlet.offset, link.offset, priority})};
        }
        while (trunk_.size() < passed) {
            const std::uint32_t slot = addSlot({static_cast<std::uint32_t>(top + 1 + trunk_.size())});
            trunk_.push_back(trunk_.empty() ? addSegment({outlet.vertex, slot, outlet.offset, 0, kLaneEnd})
                                            : continueFrom(trunk_.back(), slot, 0, kLane));
        }
        return {continueFrom(trunk_[passed - 1], link.to, link.offset, kLaneEnd)};
    }

    /// The slots at the two turns are never drawn through: they keep the lane near the link's ends.
    Layers::Route climb(const Piece::Outlet& outlet, const Piece::Link& link) {
        const std::uint32_t top = ranks_.row[link.to];
        const std::uint32_t bottom = ranks_.row[outlet.vertex];
        const std::uint32_t above = addSlot({top - 1});
        const std::uint32_t arrival = addSegment({above, link.to, 0, link.offset, kTurn});
        std::uint32_t lane = addSegment({above, addSlot({top}), 0, 0, kTurn});
        for (std::uint32_t row = top + 1; row <= bottom; ++row) lane = continueFrom(lane, addSlot({row}), 0, kLane);
        const std::uint32_t below = addSlot({bottom + 1});
        continueFrom(lane, below, 0, kTurn);
        addSegment({outlet.vertex, below, outlet.offset, 0, kTurn});
        return {arrival, lane};
    }

    const Piece& piece_;
    Ranks ranks_;
    Layers layers_;
    std::vector<std::uint32_t> trunk_;  // The current outlet's segments, row by row.
};

}  // namespace

Layers makeLayers(const Piece& piece) {
    return LayerBuilder(piece).build();
}

}  // namespace opscope
