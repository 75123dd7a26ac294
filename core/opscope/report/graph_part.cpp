#include <algorithm>
#include <utility>

#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/report/graph_part.h>

namespace opscope {
namespace {

std::string withSlashes(std::string path) {
    std::replace(path.begin(), path.end(), '.', '/');
    return path;
}

/// By scope id. A path much longer than `length` is left empty, so that deep nesting does not take quadratic room.
std::vector<std::string> scopePaths(const Provenance& provenance, std::size_t length) {
    std::vector<std::string> paths(provenance.scopeCount());
    for (ScopeId id = 1; id < paths.size(); ++id) {
        const Scope& scope = provenance.scope(id);
        const std::string& above = paths[scope.parent];
        if (scope.parent != 0 && (above.empty() || above.size() > length + 512)) continue;
        paths[id] = above + (scope.parent == 0 ? "" : "/") + provenance.text(scope.name);
    }
    return paths;
}

[[noreturn]] void failForScope(const Provenance& provenance, std::string_view path,
                               const std::vector<std::string>& paths) {
    const std::string cause = "there is no scope " + quote(path);
    if (paths.size() <= 1) fail(cause + ": the model has no scopes", "pick a part with --around NODE");
    const std::string wanted = withSlashes(std::string(path));
    std::vector<std::string> spellings;
    std::vector<std::string> outermost;
    for (ScopeId id = 1; id < paths.size(); ++id) {
        spellings.push_back(withSlashes(paths[id]));
        if (provenance.scope(id).parent == 0) outermost.push_back(paths[id]);
    }
    const std::string guess = closestMatch(wanted, spellings);
    if (guess.empty()) fail(cause, "the outermost scopes are " + listOf(outermost, 12));
    const auto place = std::find(spellings.begin(), spellings.end(), guess) - spellings.begin();
    fail(cause, "did you mean " + quote(paths[static_cast<std::size_t>(place) + 1]) + "?");
}

/// Which nodes and blocks a part holds, by index. The main block does not count as held.
struct Held {
    std::vector<bool> nodes;
    std::vector<bool> blocks;
};

Held closeOver(const Graph& graph, const Hierarchy& hierarchy, std::span<const NodeId> chosen) {
    Held held{std::vector<bool>(graph.nodes.size()), std::vector<bool>(graph.blocks.size())};
    for (std::vector<NodeId> stack(chosen.begin(), chosen.end()); !stack.empty();) {
        const NodeId id = stack.back();
        stack.pop_back();
        if (held.nodes[id.index()]) continue;
        held.nodes[id.index()] = true;
        forEachRead(graph[id], [&](ValueId value) {
            const NodeId producer = graph[value].producer;
            if (producer && hierarchy.foldedInto(producer)) stack.push_back(producer);
        });
        std::vector<BlockId> entered = subgraphsOf(graph[id]);
        if (const Function* function = graph.calledFunction(graph[id])) entered.push_back(function->body);
        for (const BlockId block : entered) {
            if (held.blocks[block.index()]) continue;
            held.blocks[block.index()] = true;
            stack.insert(stack.end(), graph[block].nodes.begin(), graph[block].nodes.end());
        }
    }
    return held;
}

/// Gives `part` an input for each value that enters it, and an output for each that leaves.
void addBorder(const Graph& graph, const Hierarchy& hierarchy, const Held& held, Graph& part) {
    std::vector<bool> readInside(graph.values.size());
    std::vector<bool> readOutside(graph.values.size());
    const auto mark = [&](const std::vector<ValueId>& values, bool inside) {
        for (const ValueId value : values) {
            if (value) (inside ? readInside : readOutside)[value.index()] = true;
        }
    };
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) mark(graph.nodes[i].inputs, held.nodes[i]);
    for (std::size_t i = 0; i < graph.blocks.size(); ++i) mark(graph.blocks[i].outputs, held.blocks[i]);

    for (std::size_t i = 0; i < graph.values.size(); ++i) {
        const Value& value = graph.values[i];
        if (held.blocks[value.block.index()] || value.weight) continue;
        if (!value.producer || !held.nodes[value.producer.index()]) {
            if (readInside[i]) part.main().inputs.emplace_back(i);
        } else if (readOutside[i] && !(readInside[i] && hierarchy.foldedInto(value.producer))) {
            part.main().outputs.emplace_back(i);
        }
    }
}

}  // namespace

ScopeId findScope(const Provenance& provenance, std::string_view path) {
    const std::vector<std::string> paths = scopePaths(provenance, path.size());
    if (const auto exact = std::find(paths.begin() + 1, paths.end(), path); exact != paths.end()) {
        return static_cast<ScopeId>(exact - paths.begin());
    }
    std::string wanted = withSlashes(std::string(path));
    while (wanted.ends_with('/')) wanted.pop_back();
    if (!wanted.starts_with('/')) wanted.insert(0, 1, '/');
    std::vector<std::string> endings;
    ScopeId last = 0;
    for (ScopeId id = 1; id < paths.size(); ++id) {
        const std::string spelling = "/" + withSlashes(paths[id]);
        if (paths[id].empty() || !spelling.ends_with(wanted)) continue;
        if (spelling == wanted) return id;
        endings.push_back(paths[id]);
        last = id;
    }
    if (endings.empty()) failForScope(provenance, path, paths);
    if (endings.size() > 1) fail("several scopes end in " + quote(path), "name one of " + listOf(endings));
    return last;
}

std::vector<NodeId> nodesInScope(const Graph& graph, const Hierarchy& hierarchy, ScopeId scope) {
    std::vector<bool> inside(graph.provenance.scopeCount());
    inside[scope] = true;
    for (ScopeId id = scope + 1; id < inside.size(); ++id) inside[id] = inside[graph.provenance.scope(id).parent];
    std::vector<NodeId> nodes;
    std::vector<NodeId> constants;
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        if (inside[originOf(graph, NodeId(i)).scope])
            (hierarchy.foldedInto(NodeId(i)) ? constants : nodes).emplace_back(i);
    }
    return nodes.empty() ? constants : nodes;
}

std::vector<NodeId> nodesAround(const Graph& graph, const Hierarchy& hierarchy, NodeId centre, std::size_t reach) {
    std::vector<bool> nodeSeen(graph.nodes.size());
    std::vector<bool> inputSeen(graph.values.size());
    std::vector<NodeId> found;
    std::vector<ValueId> inputs;  // An input has a box, so its readers are two edges apart.
    const auto visit = [&](NodeId node) {
        if (nodeSeen[node.index()]) return;
        nodeSeen[node.index()] = true;
        found.push_back(node);
    };
    const auto visitReaders = [&](ValueId value) {
        if (value) std::for_each(graph[value].consumers.begin(), graph[value].consumers.end(), visit);
    };
    const auto visitSource = [&](ValueId value) {
        if (const NodeId producer = graph[value].producer) {
            if (!hierarchy.foldedInto(producer)) visit(producer);
        } else if (!graph[value].weight && !inputSeen[value.index()]) {
            inputSeen[value.index()] = true;
            inputs.push_back(value);
        }
    };
    visit(centre);
    for (std::size_t step = 0, next = 0; step < reach && (next < found.size() || !inputs.empty()); ++step) {
        const std::size_t end = found.size();
        for (const ValueId input : std::exchange(inputs, {})) visitReaders(input);
        for (; next < end; ++next) {
            const Node& node = graph[found[next]];
            forEachRead(node, visitSource);
            for (const ValueId output : node.outputs) visitReaders(output);
        }
    }
    std::sort(found.begin(), found.end());
    return found;
}

GraphPart extractPart(const Graph& graph, const Hierarchy& hierarchy, std::span<const NodeId> nodes) {
    const Held held = closeOver(graph, hierarchy, nodes);
    const auto home = [&](BlockId block) { return held.blocks[block.index()] ? block : Graph::kMain; };
    GraphPart part;
    Graph& cut = part.graph;
    cut.info = graph.info;
    cut.provenance = graph.provenance;
    cut.functions = graph.functions;
    cut.values = graph.values;
    for (Value& value : cut.values) value.block = home(value.block);
    cut.blocks.resize(graph.blocks.size());
    for (std::size_t i = 0; i < graph.blocks.size(); ++i) {
        if (held.blocks[i]) cut.blocks[i] = graph.blocks[i];
        cut.blocks[i].nodes.clear();
    }
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        if (!held.nodes[i]) continue;
        Node node = graph.nodes[i];
        node.name = labelOf(graph, NodeId(i));
        node.block = home(node.block);
        cut.addNode(std::move(node));
        part.originals.emplace_back(i);
    }
    addBorder(graph, hierarchy, held, cut);
    cut.seal();
    return part;
}

}  // namespace opscope
