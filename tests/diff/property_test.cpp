// Random edits, then a scramble. The diff must be no larger than the edits, and must leave nothing out.
#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <opscope/builder/graph_builder.h>
#include <opscope/ir/describe.h>
#include <opscope/load/model.h>
#include <opscope/ops/registry.h>

#include "edits.h"
#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using Subjects = std::vector<std::pair<std::string, std::shared_ptr<const Graph>>>;
using Hash = std::uint64_t;

constexpr ElementType kFloat = ElementType::Float32;

Subjects corpusGraphs() {
    Subjects subjects;
    for (const auto& folder : std::filesystem::directory_iterator(corpusPath("models"))) {
        const std::filesystem::path file = folder.path() / "model.onnx";
        if (exists(file)) subjects.emplace_back(folder.path().filename(), openModel(file).graph);
    }
    std::sort(subjects.begin(), subjects.end());
    return subjects;
}

ValueId residualBlock(GraphBuilder& g, ValueId x, std::uint64_t seed) {
    const ValueId product = g.matMul(g.softmax(x), g.weight(randomTensor({4, 4}, seed)));
    const ValueId hidden = g.leakyRelu(g.add(product, g.weight(randomTensor({4}, seed + 100))));
    return g.sub(x, g.mul(hidden, g.constant(f32({}, {0.5}))));
}

std::shared_ptr<const Graph> repeatedBlocks(bool equalWeights) {
    GraphBuilder g;
    ValueId x = g.input(kFloat, {4, 4});
    for (std::uint64_t block = 0; block < 8; ++block) x = residualBlock(g, x, equalWeights ? 0 : block);
    g.output(x);
    return g.graph();
}

std::shared_ptr<const Graph> symmetricBranches() {
    GraphBuilder g;
    ValueId x = g.input(kFloat, {4, 4});
    const auto branch = [&] { return g.sigmoid(g.leakyRelu(g.neg(x))); };
    for (int stage = 0; stage < 3; ++stage) {
        const std::vector<ValueId> ends{branch(), branch(), branch(), branch()};
        const ValueId sum = g.add(ends[0], ends[1]);
        x = g.div(sum, g.mul(ends[2], ends[3]));
    }
    g.output(x);
    g.output(branch());
    return g.graph();
}

std::shared_ptr<const Graph> nestedBodies() {
    GraphBuilder g;
    const ValueId x = residualBlock(g, g.input(kFloat, {4, 4}), 1);
    const ValueId flag = g.input(ElementType::Bool, {});
    const auto choose = [&](ValueId from) {
        const auto branch = [&] { g.output(residualBlock(g, from, 2)); };
        return g.op("If", {flag}, {{"then_branch", g.subgraph(branch)}, {"else_branch", g.subgraph(branch)}});
    };
    const BlockId body = g.subgraph([&] {
        g.input(ElementType::Int64, {});
        g.output(g.op("Identity", {g.input(ElementType::Bool, {})}));
        g.output(g.add(choose(residualBlock(g, g.input(kFloat, {4, 4}), 3)), x));
    });
    const ValueId trips = g.constant(i64({}, {3}));
    g.output(g.tanh(choose(g.op("Loop", {trips, flag, x}, {{"body", body}}))));
    return g.graph();
}

std::shared_ptr<const Graph> functionCalls() {
    Graph graph;
    graph.info.opsets = {{"", kLatestOpset}, {"local", 1}};
    const Type type = Type::fixed(kFloat, Shape{4, 4});
    const auto apply = [&](BlockId block, const std::string& op, std::vector<ValueId> operands) {
        const bool call = op.starts_with("Layer");
        const ValueId result = graph.addValue(block, {});
        graph.addNode({.domain = call ? "local" : "",
                       .op = op,
                       .version = call ? 1 : kLatestOpset,
                       .inputs = std::move(operands),
                       .outputs = {result},
                       .block = block});
        return result;
    };
    for (const std::string name : {"LayerA", "LayerB"}) {
        const BlockId body = graph.addBlock();
        const ValueId x = graph.addInput(body, "x", {});
        ValueId y = apply(body, "MatMul", {x, graph.addInput(body, "w", {})});
        for (const char* op : {"LeakyRelu", "Softmax", "Tanh"}) y = apply(body, op, {y});
        if (name == "LayerB") y = apply(body, "LayerA", {y, x});
        graph[body].outputs = {apply(body, "Sub", {x, y})};
        graph.functions.push_back({.domain = "local", .name = name, .body = body, .opsets = graph.info.opsets});
    }
    ValueId x = graph.addInput(Graph::kMain, "x", type);
    for (std::uint64_t layer = 0; layer < 6; ++layer) {
        const ValueId weight = graph.addWeight(Graph::kMain, {}, randomTensor({4, 4}, layer));
        x = apply(Graph::kMain, "Relu", {apply(Graph::kMain, layer % 2 == 0 ? "LayerA" : "LayerB", {x, weight})});
    }
    graph.main().outputs = {x};
    graph.seal();
    return std::make_shared<const Graph>(std::move(graph));
}

Subjects madeGraphs() {
    return {{"repeated blocks", repeatedBlocks(false)},
            {"identical blocks", repeatedBlocks(true)},
            {"symmetric branches", symmetricBranches()},
            {"nested bodies", nestedBodies()},
            {"functions", functionCalls()}};
}

Hash mix(Hash a, Hash b) {
    return Random(Random(a).bits() + b).bits();
}

Hash hashOf(const std::string& text) {
    return std::hash<std::string>()(text);
}

/// Of the op, its attributes with the defaults filled in, and these operands.
Hash signatureOf(const Node& node, std::vector<Hash> operands) {
    std::map<std::string, const Attribute*> attributes;
    if (const OpDef* definition = OpRegistry::global().find(node)) {
        for (const auto& [name, value] : definition->defaults) attributes[name] = &value;
    }
    for (const auto& [name, value] : node.attributes) attributes[name] = &value;
    Hash hash = hashOf(qualifiedOp(node));
    for (const auto& [name, value] : attributes) {
        if (value->kind() != AttributeKind::Block) hash = mix(hash, hashOf(name + toString(*value)));
    }
    if (commutes(node)) std::sort(operands.begin(), operands.end());
    for (const Hash operand : operands) hash = mix(hash, operand);
    return hash;
}

/// A hash of the expression that each output is. Graphs that compute different things differ in it.
class Fingerprint {
public:
    explicit Fingerprint(const Graph& graph) : graph_(graph), hashes_(graph.values.size()) {
        for (std::size_t index = 0; index < hashes_.size(); ++index) {
            if (const LazyTensor elements = constantOf(graph, ValueId(index))) hashes_[index] = elements.hash();
        }
    }

    Hash of(BlockId block, Hash depth = 0) {
        Hash position = 0;
        for (const ValueId input : graph_[block].inputs) hashes_[input.index()] = mix(depth, ++position);
        for (const NodeId id : graph_[block].nodes) {
            const Node& node = graph_[id];
            std::vector<Hash> operands;
            for (const ValueId input : node.inputs) operands.push_back(input ? hashes_[input.index()] : 0);
            Hash hash = signatureOf(node, operands);
            for (const auto& [name, value] : node.attributes) {
                if (value.kind() == AttributeKind::Block) hash += mix(hashOf(name), of(value.asBlock(), depth + 1));
            }
            if (const Function* function = graph_.calledFunction(node)) hash += of(function->body, depth + 1);
            for (const ValueId output : node.outputs) {
                hash = mix(hash, 1);
                if (output && !constantOf(graph_, output)) hashes_[output.index()] = hash;
            }
        }
        Hash all = 0;
        for (const ValueId output : graph_[block].outputs) all = mix(all, hashes_[output.index()]);
        return all;
    }

    Hash ofValue(ValueId value) const { return hashes_[value.index()]; }

private:
    const Graph& graph_;
    std::vector<Hash> hashes_;
};

/// One graph of a pair, with its side of the diff.
struct Side {
    const Graph& graph;
    const Fingerprint& fingerprint;
    const std::vector<NodeId>& partners;
    const std::vector<ValueId>& valuePartners;
    const std::vector<NodeId>& reported;
    bool isA;

    /// With each operand named by its content or its id in A. Nothing if one comes from a node with no partner.
    std::optional<Hash> signature(NodeId id) const {
        std::vector<Hash> operands;
        for (const ValueId input : graph[id].inputs) {
            if (!input || constantOf(graph, input)) {
                operands.push_back(input ? fingerprint.ofValue(input) : 0);
                continue;
            }
            if (!valuePartners[input.index()]) return std::nullopt;
            operands.push_back(mix(1, (isA ? input : valuePartners[input.index()]).index()));
        }
        return signatureOf(graph[id], operands);
    }

    /// The first node that has no partner and is not reported, though the node that holds it has one.
    NodeId dropped() const {
        for (std::size_t index = 0; index < partners.size(); ++index) {
            const NodeId owner = graph[graph.nodes[index].block].owner;
            if (partners[index] || graph.nodes[index].op == "Constant" || (owner && !partners[owner.index()])) continue;
            if (std::count(reported.begin(), reported.end(), NodeId(index)) == 0) return NodeId(index);
        }
        return {};
    }
};

/// What the diff is silent about, so that it cannot be small by leaving things out. Empty if nothing.
std::string omission(const Side& a, const Side& b, const GraphDiff& diff) {
    for (const Side* side : {&a, &b}) {
        if (const NodeId id = side->dropped()) return nodeTitle(side->graph, id) + " has no partner";
    }
    std::vector<NodeId> unchanged = a.partners;
    for (const ChangedNode& node : diff.changed) unchanged[node.a.index()] = {};
    for (std::size_t index = 0; index < unchanged.size(); ++index) {
        const NodeId id(index);
        if (!unchanged[index] || a.graph[id].op == "Constant") continue;
        const std::optional<Hash> inA = a.signature(id);
        const std::optional<Hash> inB = b.signature(unchanged[index]);
        const bool direct = inA && inB;
        if (direct ? inA != inB : signatureOf(a.graph[id], {}) != signatureOf(b.graph[unchanged[index]], {}))
            return nodeTitle(a.graph, id) + " differs from its partner";
    }
    return {};
}

std::string describe(const Graph& a, const Graph& b, const GraphDiff& diff) {
    std::string text;
    const auto add = [&](const std::vector<Change>& changes) {
        for (const Change& change : changes)
            text += fmt::format(" [{} {}: {} -> {}]", toString(change.kind), change.subject, change.inA, change.inB);
    };
    for (const NodeId id : diff.removed) text += "\n    - " + nodeTitle(a, id);
    for (const NodeId id : diff.added) text += "\n    + " + nodeTitle(b, id);
    for (const ChangedNode& node : diff.changed) {
        text += "\n    ~ " + nodeTitle(a, node.a);
        add(node.changes);
    }
    if (!diff.interface.empty()) text += "\n    interface";
    add(diff.interface);
    return text.substr(0, 1500);
}

bool mirrors(const GraphDiff& forward, const GraphDiff& backward) {
    const auto sameNodes = [](const std::vector<NodeId>& a, const std::vector<NodeId>& b) {
        return std::is_permutation(a.begin(), a.end(), b.begin(), b.end());
    };
    const auto hasMirror = [&](const ChangedNode& node) {
        return std::any_of(backward.changed.begin(), backward.changed.end(), [&](const ChangedNode& other) {
            return other.a == node.b && other.b == node.a && other.changes.size() == node.changes.size();
        });
    };
    return sizeOf(forward) == sizeOf(backward) && forward.interface.size() == backward.interface.size() &&
           sameNodes(forward.added, backward.removed) && sameNodes(forward.removed, backward.added) &&
           std::all_of(forward.changed.begin(), forward.changed.end(), hasMirror);
}

void checkScrambles(const Subjects& subjects, std::uint64_t seeds) {
    for (const auto& [name, graph] : subjects) {
        const GraphTypes types = inferTypes(*graph);
        for (std::uint64_t seed = 0; seed < seeds; ++seed) {
            Random random(seed);
            const Graph other = editAndScramble(*graph, types, 0, random).graph;
            ASSERT_EQ(Fingerprint(*graph).of(Graph::kMain), Fingerprint(other).of(Graph::kMain)) << name;
            const GraphDiff diff = diffGraphs(*graph, other);
            EXPECT_TRUE(diff.same()) << name << ", seed " << seed << describe(*graph, other, diff);
        }
    }
}

void checkEdits(const Subjects& subjects, std::uint64_t seeds) {
    std::size_t recovered = 0;
    std::string misses;
    for (const auto& [name, graph] : subjects) {
        const Graph& a = *graph;
        const GraphTypes types = inferTypes(a);
        Fingerprint ofA(a);
        const Hash computation = ofA.of(Graph::kMain);
        for (std::uint64_t seed = 0; seed < seeds; ++seed) {
            Random random(seed);
            const auto [b, edits, size] = editAndScramble(a, types, 1 + seed % 4, random);
            const GraphDiff diff = diffGraphs(a, b);
            std::string story = fmt::format("{}, seed {}: edits of size {}", name, seed, size);
            for (const std::string& edit : edits) story += "\n    " + edit;
            story += fmt::format("\n  reported, of size {}{}\n", sizeOf(diff), describe(a, b, diff));

            Fingerprint ofB(b);
            EXPECT_FALSE(ofB.of(Graph::kMain) != computation && diff.same()) << "missed in " << story;
            const GraphMatch& match = diff.match;
            const std::string omitted = omission({a, ofA, match.nodeInB, match.valueInB, diff.removed, true},
                                                 {b, ofB, match.nodeInA, match.valueInA, diff.added, false}, diff);
            EXPECT_EQ(omitted, "") << "unreported in " << story;
            const GraphDiff backward = diffGraphs(b, a);
            EXPECT_TRUE(mirrors(diff, backward)) << story << "  but swapped" << describe(b, a, backward);
            if (sizeOf(diff) <= size) {
                ++recovered;
            } else {
                misses += story;
            }
        }
    }
    const std::size_t cases = subjects.size() * seeds;
    fmt::print("{}Recovered {} of {} cases, {:.1f}%.\n", misses, recovered, cases,
               100.0 * static_cast<double>(recovered) / static_cast<double>(cases));
    EXPECT_GT(cases, 0U);
    EXPECT_GE(recovered * 100, cases * 99);
}

TEST(DiffProperty, AMadeGraphNeverDiffersFromItsScramble) {
    checkScrambles(madeGraphs(), 40);
}

TEST(DiffProperty, ACorpusModelNeverDiffersFromItsScramble) {
    SKIP_WITHOUT_CORPUS();
    checkScrambles(corpusGraphs(), 10);
}

TEST(DiffProperty, RecoversEditsOfMadeGraphs) {
    checkEdits(madeGraphs(), 200);
}

TEST(DiffProperty, RecoversEditsOfCorpusModels) {
    SKIP_WITHOUT_CORPUS();
    checkEdits(corpusGraphs(), 68);
}

}  // namespace
}  // namespace opscope::test
