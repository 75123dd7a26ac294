#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include <opscope/layout/side_work.h>

namespace opscope {
namespace {

constexpr std::size_t kShortestRun = 3;  // A closed group is as tall as two plain nodes.

/// By node. What reaches a result without meeting any data is the model's own work, whatever its types.
std::vector<bool> findSideNodes(const Wiring& wiring, std::span<const std::vector<NodeId>> orders) {
    enum class Use : std::uint8_t { None, Side, Result };
    std::vector<Use> use(wiring.size(), Use::None);
    std::vector<bool> side(wiring.size());
    for (const std::vector<NodeId>& order : orders) {
        for (std::size_t i = order.size(); i-- > 0;) {
            const NodeId node = order[i];
            const bool data = (wiring[node].ingredients & ingredient::kData) != 0;
            side[node.index()] = !data && !wiring[node].result && use[node.index()] == Use::Side;
            for (const NodeId producer : wiring.producers(node)) {
                Use& its = use[producer.index()];
                its = std::max(its, data || side[node.index()] ? Use::Side : Use::Result);
            }
        }
    }
    return side;
}

/// Sets of nodes, each named by one of them.
class Runs {
public:
    explicit Runs(std::size_t nodes) : parent_(nodes) { std::iota(parent_.begin(), parent_.end(), 0); }

    std::uint32_t of(NodeId node) {
        std::uint32_t at = node.index();
        while (parent_[at] != at) at = parent_[at] = parent_[parent_[at]];
        return at;
    }
    void join(NodeId a, NodeId b) {
        const std::uint32_t name = of(b);
        parent_[of(a)] = name;
    }

private:
    std::vector<std::uint32_t> parent_;
};

/// Joins side nodes that are neighbours in one group. A node's stage counts how often a path to it has left such a
/// run; only nodes of one stage are joined, so no path leaves a run and comes back to it.
Runs findRuns(const Wiring& wiring, std::span<const std::vector<NodeId>> orders, const std::vector<GroupId>& home) {
    Runs runs(wiring.size());
    std::vector<std::uint32_t> stage(wiring.size());
    for (const std::vector<NodeId>& order : orders) {
        for (const NodeId node : order) {
            const GroupId here = home[node.index()];
            for (const NodeId producer : wiring.producers(node)) {
                // A path that returns to a group steps to an earlier one somewhere, so only those steps need count.
                const bool leaves = home[producer.index()] && (!here || here < home[producer.index()]);
                stage[node.index()] = std::max(stage[node.index()], stage[producer.index()] + (leaves ? 1 : 0));
            }
            for (const NodeId producer : wiring.producers(node)) {
                if (here && home[producer.index()] == here && stage[producer.index()] == stage[node.index()]) {
                    runs.join(node, producer);
                }
            }
        }
    }
    return runs;
}

Group groupOf(const Wiring& wiring, std::vector<Member> members) {
    unsigned all = 0;
    for (const Member& member : members) all |= wiring[member.node].ingredients;
    const bool shapes = (all & ingredient::kShape) != 0;
    const bool masks = (all & ingredient::kIndex) != 0;
    const char* withMasks = shapes ? "shapes and masks" : "masks and indices";
    const char* withoutMasks = shapes ? "shapes" : "constants";
    return {.kind = GroupKind::Section,
            .name = masks ? withMasks : withoutMasks,
            .members = std::move(members),
            .auxiliary = true};
}

}  // namespace

void groupSideWork(const Wiring& wiring, std::span<const std::vector<NodeId>> orders, std::vector<Group>& groups) {
    const std::vector<bool> side = findSideNodes(wiring, orders);
    if (std::find(side.begin(), side.end(), true) == side.end()) return;
    const auto isSide = [&](Member member) { return member.node && side[member.node.index()]; };
    std::vector<GroupId> home(wiring.size());  // Of side nodes. In a function's body, any one call's group serves.
    for (std::size_t i = 0; i < groups.size(); ++i) {
        for (const Member& member : groups[i].members) {
            if (isSide(member)) home[member.node.index()] = GroupId(i);
        }
    }
    Runs runs = findRuns(wiring, orders, home);

    struct Run {
        std::vector<Member> members;
        NodeId place;  // Its box stands where this member stood: after all the data that it measures.
    };
    for (std::size_t i = 0, count = groups.size(); i < count; ++i) {
        std::unordered_map<std::uint32_t, Run> found;
        for (const Member& member : groups[i].members) {
            if (!isSide(member)) continue;
            Run& run = found[runs.of(member.node)];
            run.members.push_back(member);
            const std::span<const NodeId> producers = wiring.producers(member.node);
            const auto isOutside = [&](NodeId node) { return !wiring[node].constant && !side[node.index()]; };
            if (!run.place || std::any_of(producers.begin(), producers.end(), isOutside)) run.place = member.node;
        }
        if (found.empty()) continue;
        const std::vector<Member> members = std::exchange(groups[i].members, {});
        for (const Member& member : members) {
            const Run* run = isSide(member) ? &found[runs.of(member.node)] : nullptr;
            if (!run || run->members.size() < kShortestRun || run->members.size() == members.size()) {
                groups[i].members.push_back(member);
            } else if (member.node == run->place) {
                groups[i].members.push_back({.group = GroupId(groups.size())});
                groups.push_back(groupOf(wiring, run->members));
            }
        }
    }
}

}  // namespace opscope
