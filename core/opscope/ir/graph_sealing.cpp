// Graph::seal(): checks a graph's structure and derives what the rest of the code relies on.
#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/ir/graph.h>

namespace opscope {
namespace {

constexpr const char* kRemedy = "export the model again; the tool that wrote or edited it left it inconsistent";

void require(bool holds, const char* what) {
    if (!holds) fail(fmt::format("the graph is malformed: {}", what), kRemedy);
}

[[noreturn]] void failAt(const Graph& graph, NodeId node, std::string cause) {
    throw Error(atNode({.cause = std::move(cause), .remedy = kRemedy}, graph, node));
}

void checkIds(const Graph& graph) {
    const auto checkValues = [&](const std::vector<ValueId>& ids, bool optional) {
        for (const ValueId id : ids)
            require(id ? id.index() < graph.values.size() : optional, "a value does not exist");
    };
    const auto checkBlock = [&](BlockId id) { require(id.index() < graph.blocks.size(), "a block does not exist"); };
    require(!graph.blocks.empty(), "it has no main block");
    for (const Node& node : graph.nodes) {
        checkValues(node.inputs, true);
        checkValues(node.outputs, true);
        checkBlock(node.block);
        for (const BlockId block : subgraphsOf(node)) checkBlock(block);
        require(node.debug <= graph.provenance.recordCount(), "a provenance record does not exist");
    }
    for (const Value& value : graph.values) {
        checkBlock(value.block);
        require(value.debug <= graph.provenance.recordCount(), "a provenance record does not exist");
    }
    std::vector<bool> listed(graph.nodes.size());
    for (std::size_t index = 0; index < graph.blocks.size(); ++index) {
        const Block& block = graph.blocks[index];
        checkValues(block.inputs, false);
        checkValues(block.outputs, false);
        for (const ValueId input : block.inputs) require(graph[input].block == BlockId(index), "an input is misplaced");
        for (const NodeId node : block.nodes) {
            require(node.index() < listed.size() && !listed[node.index()] && graph[node].block == BlockId(index),
                    "a node is misplaced");
            listed[node.index()] = true;
        }
    }
    require(std::find(listed.begin(), listed.end(), false) == listed.end(), "a node is in no block");
    for (const Function& function : graph.functions) {
        checkBlock(function.body);
        require(function.body != Graph::kMain, "the main block is a function's body");
    }
}

/// Sets producers and owners. Returns, by value, whether anything gives it.
std::vector<bool> linkSources(Graph& graph) {
    std::vector<bool> given(graph.values.size());
    for (std::size_t index = 0; index < graph.values.size(); ++index) {
        graph.values[index].producer = {};
        graph.values[index].consumers.clear();
        given[index] = static_cast<bool>(graph.values[index].weight);
    }
    for (Block& block : graph.blocks) {
        block.owner = {};
        for (const ValueId input : block.inputs) given[input.index()] = true;
    }
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
        const NodeId id(index);
        graph[id].captures.clear();
        for (const ValueId output : graph[id].outputs) {
            if (!output) continue;
            if (given[output.index()])
                failAt(graph, id, fmt::format("{} is defined twice", quote(labelOf(graph, output))));
            require(graph[output].block == graph[id].block, "a result is misplaced");
            given[output.index()] = true;
            graph[output].producer = id;
        }
        for (const BlockId block : subgraphsOf(graph[id])) {
            require(block != Graph::kMain && !graph[block].owner, "a subgraph has two owners");
            graph[block].owner = id;
        }
    }
    for (const Function& function : graph.functions) require(!graph[function.body].owner, "a function has an owner");
    return given;
}

/// Bounds how deep subgraphs and calls go, since running them recurses. That also finds recursive functions.
/// It bounds what the calls come to as well: functions that each call the next twice take exponential time.
class NestingCheck {
public:
    explicit NestingCheck(const Graph& graph)
        : graph_(graph), heights_(graph.blocks.size(), kUnseen), sizes_(graph.blocks.size()) {}

    std::size_t height(BlockId block, std::size_t depth) {
        if (heights_[block.index()] == kUnseen) {
            heights_[block.index()] = kOpen;
            std::size_t tallest = 0;
            for (const NodeId node : graph_[block].nodes) tallest = std::max(tallest, below(node, depth));
            heights_[block.index()] = tallest;
        }
        return heights_[block.index()];
    }

private:
    static constexpr std::size_t kUnseen = ~std::size_t{0};
    static constexpr std::size_t kOpen = kUnseen - 1;

    std::size_t below(NodeId node, std::size_t depth) {
        std::vector<BlockId> entered = subgraphsOf(graph_[node]);
        if (const Function* function = graph_.calledFunction(graph_[node])) entered.push_back(function->body);
        std::size_t tallest = 0;
        for (const BlockId inner : entered) {
            if (heights_[inner.index()] == kOpen) {
                failAt(graph_, node, fmt::format("{} is recursive", quote(qualifiedOp(graph_[node]))));
            }
            if (depth < limits::kNesting) tallest = std::max(tallest, height(inner, depth + 1) + 1);
            if (depth >= limits::kNesting || tallest > limits::kNesting) {
                failAt(graph_, node, fmt::format("subgraphs and calls nest past the limit of {}", limits::kNesting));
            }
            std::size_t& size = sizes_[graph_[node].block.index()];
            size += graph_[inner].nodes.size() + sizes_[inner.index()];
            if (size > graph_.nodes.size() + limits::kCalledNodes) {
                throw Error(
                    atNode({.cause = fmt::format("with its calls written out, the graph is past the limit of {} nodes",
                                                 withCommas(limits::kCalledNodes)),
                            .remedy = "write the repetition as a loop"},
                           graph_, node));
            }
        }
        return tallest;
    }

    const Graph& graph_;
    std::vector<std::size_t> heights_;
    std::vector<std::size_t> sizes_;  // By block: the nodes of all that it enters, once for each entry.
};

/// Makes `value` a capture of each node that lies between the reading block and its own. False if it is out of scope.
bool capture(Graph& graph, ValueId value, BlockId reader) {
    while (reader != graph[value].block) {
        const NodeId owner = graph[reader].owner;
        if (!owner) return false;
        graph[owner].captures.push_back(value);
        reader = graph[owner].block;
    }
    return true;
}

void linkCaptures(Graph& graph, const std::vector<bool>& given) {
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
        for (const ValueId input : graph.nodes[index].inputs) {
            if (input && (!given[input.index()] || !capture(graph, input, graph.nodes[index].block))) {
                failAt(graph, NodeId(index),
                       fmt::format("operand {} is not an input, a weight or the result of a node",
                                   quote(labelOf(graph, input))));
            }
        }
    }
    for (std::size_t index = 0; index < graph.blocks.size(); ++index) {
        for (const ValueId output : graph.blocks[index].outputs) {
            if (!given[output.index()] || !capture(graph, output, BlockId(index))) {
                fail(fmt::format("output {} is not the result of any node", quote(labelOf(graph, output))), kRemedy);
            }
        }
    }
}

/// Returns whether every node reads only results of nodes with smaller ids, as in nearly every file.
bool linkConsumers(Graph& graph) {
    bool readsFollowSources = true;
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
        Node& node = graph.nodes[index];
        std::sort(node.captures.begin(), node.captures.end());
        node.captures.erase(std::unique(node.captures.begin(), node.captures.end()), node.captures.end());
        forEachRead(node, [&](ValueId value) {
            std::vector<NodeId>& consumers = graph[value].consumers;
            if (consumers.empty() || consumers.back() != NodeId(index)) consumers.emplace_back(index);
            if (graph[value].producer && graph[value].producer.index() >= index) readsFollowSources = false;
        });
    }
    return readsFollowSources;
}

enum class Visit : std::uint8_t { New, Open, Placed };

/// Depth first from each node in its stored order, so a list that is already sorted stays as it is.
void sortBlock(Graph& graph, Block& block, std::vector<Visit>& visits) {
    std::vector<NodeId> sorted;
    sorted.reserve(block.nodes.size());
    std::vector<std::pair<NodeId, std::size_t>> path;  // A node, and how many of its reads are done.
    for (const NodeId root : block.nodes) {
        if (visits[root.index()] == Visit::New) path.emplace_back(root, 0);
        while (!path.empty()) {
            const auto [id, read] = path.back();
            const Node& node = graph[id];
            visits[id.index()] = Visit::Open;
            if (read == node.inputs.size() + node.captures.size()) {
                visits[id.index()] = Visit::Placed;
                sorted.push_back(id);
                path.pop_back();
                continue;
            }
            ++path.back().second;
            const ValueId value =
                read < node.inputs.size() ? node.inputs[read] : node.captures[read - node.inputs.size()];
            const NodeId producer = value && graph[value].block == node.block ? graph[value].producer : NodeId();
            if (!producer || visits[producer.index()] == Visit::Placed) continue;
            if (visits[producer.index()] == Visit::Open) {
                failAt(graph, id, fmt::format("the graph has a cycle through {}", quote(labelOf(graph, value))));
            }
            path.emplace_back(producer, 0);
        }
    }
    block.nodes = std::move(sorted);
}

}  // namespace

void Graph::seal() {
    checkIds(*this);
    const std::vector<bool> given = linkSources(*this);
    if (blocks.size() > 1) {
        NestingCheck nesting(*this);
        for (std::size_t index = 0; index < blocks.size(); ++index) nesting.height(BlockId(index), 0);
    }
    linkCaptures(*this, given);
    const bool readsFollowSources = linkConsumers(*this);
    std::vector<Visit> visits(nodes.size(), Visit::New);
    for (Block& block : blocks) {
        if (!readsFollowSources || !std::is_sorted(block.nodes.begin(), block.nodes.end()))
            sortBlock(*this, block, visits);
    }
}

}  // namespace opscope
