#include <algorithm>
#include <utility>

#include <opscope/base/progress.h>
#include <opscope/ir/graph.h>
#include <opscope/layout/scene.h>

namespace opscope {
namespace {

/// Walks the hierarchy in reading order. A function's values have other boxes in each call, so the edges of a body
/// are made as soon as the walk leaves it.
class SceneBuilder {
public:
    SceneBuilder(const Graph& graph, const Hierarchy& hierarchy, const OpenGroups& open, const BoxWriter& writer)
        : graph_(graph),
          hierarchy_(hierarchy),
          open_(open),
          writer_(writer),
          source_(graph.values.size()),
          lastReader_(graph.values.size()) {
        scene_.nodeBoxes.resize(graph.nodes.size());
        scene_.groupBoxes.resize(hierarchy.groups().size());
    }

    Layout build(Progress* progress) {
        enter(Hierarchy::kRoot, {});
        for (std::size_t steps = 0; !visits_.empty(); ++steps) {
            if (steps % 1024 == 0) advance(progress, "making boxes", steps, std::max(steps, graph_.nodes.size()));
            Visit& visit = visits_.back();
            const Group& group = hierarchy_[visit.group];
            if (visit.next == group.members.size()) {
                leave();
                continue;
            }
            const Member member = group.members[visit.next++];
            if (member.node) {
                addNode(member.node, visit);
            } else if (member.group.index() < open_.size() && open_[member.group.index()]) {
                enter(member.group, add(writer_.group(member.group, true), visit.frame));
            } else {
                addClosed(member.group, visit);
            }
        }
        for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
            if (const NodeId host = hierarchy_.foldedInto(NodeId(i))) scene_.nodeBoxes[i] = scene_.boxOf(host);
        }
        return std::move(scene_);
    }

private:
    struct Read {
        ValueId value;
        BoxId reader;
    };
    struct Visit {
        GroupId group;
        BoxId frame;
        std::size_t firstRead = 0;
        std::size_t next = 0;
        std::vector<std::pair<BoxId, ValueId>> results;  // Of a Control group's subgraphs, which lead to its node.
    };

    BoxId add(Box box, BoxId frame) {
        const BoxId id(scene_.boxes.size());
        box.parent = frame;
        box.depth = frame ? scene_[frame].depth + 1 : 0;
        if (box.group) scene_.groupBoxes[box.group.index()] = id;
        scene_.boxes.push_back(std::move(box));
        lastEdge_.emplace_back();
        return id;
    }

    void locate(NodeId node, GroupId group, BoxId box) {
        if (hierarchy_.groupOf(node) == group) scene_.nodeBoxes[node.index()] = box;
    }

    void read(ValueId value, BoxId reader) {
        if (value && !writer_.isFolded(value)) reads_.push_back({value, reader});
    }

    void attach(NodeId id, BoxId box, bool withCaptures) {
        const Node& node = graph_[id];
        for (const ValueId input : node.inputs) read(input, box);
        for (std::size_t i = 0; withCaptures && i < node.captures.size(); ++i) read(node.captures[i], box);
        for (const ValueId output : node.outputs) {
            if (output) source_[output.index()] = box;
        }
    }

    /// All edges into one box are made in a row, so a repeat can only be of its source's latest edge.
    void connect(BoxId from, BoxId to, ValueId value) {
        if (!from || from == to) return;
        EdgeId& last = lastEdge_[from.index()];
        if (last && scene_[last].to == to) {
            Edge& edge = scene_.edges[last.index()];
            ++edge.valueCount;
            if (writer_.isAuxiliary(edge.value) && !writer_.isAuxiliary(value)) edge.value = value;
            return;
        }
        last = EdgeId(scene_.edges.size());
        scene_.edges.push_back({.from = from, .to = to, .value = value});
    }

    void addExpansion(NodeId node, ExpansionBoxes expansion, const Visit& visit) {
        const BoxId frame = add(writer_.expandable(node, true), visit.frame);
        locate(node, visit.group, frame);
        const auto placed = [&](BoxId box) { return BoxId(frame.index() + 1 + box.index()); };
        for (Box& box : expansion.boxes) add(std::move(box), frame);
        for (Edge& edge : expansion.edges) {
            edge.from = placed(edge.from);
            edge.to = placed(edge.to);
            scene_.edges.push_back(std::move(edge));
        }
        for (const auto& [value, box] : expansion.reads) read(value, placed(box));
        for (const auto& [value, box] : expansion.results) source_[value.index()] = placed(box);
    }

    void addNode(NodeId node, Visit& visit) {
        if (std::optional<ExpansionBoxes> expansion = writer_.expansion(node)) {
            return addExpansion(node, std::move(*expansion), visit);
        }
        const BoxId box = add(writer_.expandable(node, false), visit.frame);
        locate(node, visit.group, box);
        attach(node, box, hierarchy_[visit.group].kind != GroupKind::Control);
        for (const auto& [from, value] : visit.results) connect(from, box, value);
    }

    void addClosed(GroupId top, Visit& visit) {
        const BoxId box = add(writer_.group(top, false), visit.frame);
        // The flag is false inside a function's body, whose values the outside cannot see.
        for (std::vector<std::pair<GroupId, bool>> stack{{top, true}}; !stack.empty();) {
            auto [id, connected] = stack.back();
            stack.pop_back();
            const Group& group = hierarchy_[id];
            scene_.groupBoxes[id.index()] = box;
            if (group.kind == GroupKind::Function) {
                locate(group.node, id, box);
                if (std::exchange(connected, false)) attach(group.node, box, true);
            } else if (group.kind == GroupKind::Subgraph && connected) {
                for (const ValueId input : graph_[group.block].inputs) source_[input.index()] = box;
                for (const ValueId output : graph_[group.block].outputs) read(output, box);
            }
            for (const Member& member : group.members) {
                if (member.group) {
                    stack.emplace_back(member.group, connected);
                    continue;
                }
                locate(member.node, id, box);
                if (connected) attach(member.node, box, group.kind != GroupKind::Control);
            }
        }
        if (hierarchy_[top].kind != GroupKind::Subgraph) return;
        for (const ValueId output : graph_[hierarchy_[top].block].outputs) visit.results.emplace_back(box, output);
    }

    void enter(GroupId id, BoxId frame) {
        const Group& group = hierarchy_[id];
        const bool isCall = group.kind == GroupKind::Function;
        if (isCall) locate(group.node, id, frame);
        for (std::size_t i = 0; group.block && i < graph_[group.block].inputs.size(); ++i) {
            const ValueId input = graph_[group.block].inputs[i];
            if (writer_.isFolded(input)) continue;
            const ValueId actual =
                isCall && i < graph_[group.node].inputs.size() ? graph_[group.node].inputs[i] : ValueId();
            source_[input.index()] = add(writer_.terminal(BoxKind::Input, input, actual), frame);
            read(actual, source_[input.index()]);
        }
        visits_.push_back({.group = id, .frame = frame, .firstRead = reads_.size()});
    }

    void leave() {
        const Visit visit = std::move(visits_.back());
        visits_.pop_back();
        const Group& group = hierarchy_[visit.group];
        if (!group.block) return;
        const std::vector<ValueId>& outputs = graph_[group.block].outputs;
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            const BoxId box = add(writer_.terminal(BoxKind::Output, outputs[i], outputs[i]), visit.frame);
            read(outputs[i], box);
            if (group.kind == GroupKind::Subgraph) visits_.back().results.emplace_back(box, outputs[i]);
            if (group.kind != GroupKind::Function || i >= graph_[group.node].outputs.size()) continue;
            if (const ValueId actual = graph_[group.node].outputs[i]) source_[actual.index()] = box;
        }
        if (group.kind == GroupKind::Subgraph) return;
        for (std::size_t i = visit.firstRead; i < reads_.size(); ++i) {
            const auto [value, reader] = reads_[i];
            if (std::exchange(lastReader_[value.index()], reader) != reader)
                connect(source_[value.index()], reader, value);
        }
        reads_.resize(visit.firstRead);
    }

    const Graph& graph_;
    const Hierarchy& hierarchy_;
    const OpenGroups& open_;
    const BoxWriter& writer_;
    Layout scene_;
    std::vector<Visit> visits_;
    std::vector<Read> reads_;
    std::vector<BoxId> source_;      // By value.
    std::vector<BoxId> lastReader_;  // By value.
    std::vector<EdgeId> lastEdge_;   // By box: the latest out of it.
};

}  // namespace

Layout collectScene(const Graph& graph, const Hierarchy& hierarchy, const OpenGroups& open, const BoxWriter& writer,
                    Progress* progress) {
    return SceneBuilder(graph, hierarchy, open, writer).build(progress);
}

}  // namespace opscope
