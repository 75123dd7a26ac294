#include <algorithm>

#include <gtest/gtest.h>

#include <opscope/analysis/diff/match.h>
#include <opscope/load/model.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

/// A graph whose nodes carry the name of their expected partner in `doc`, where the matcher does not look.
struct Sketch {
    ValueId input() { return graph.addInput(block, {}, Type::fixed(ElementType::Float32, Shape{2, 2})); }
    ValueId weight(std::uint64_t seed) { return graph.addWeight(block, {}, randomTensor({2, 2}, seed)); }

    ValueId op(const std::string& op, std::vector<ValueId> operands, const std::string& tag = {},
               const Attributes& attributes = {}) {
        const ValueId result = graph.addValue(block, {});
        graph.addNode({.op = op,
                       .inputs = std::move(operands),
                       .outputs = {result},
                       .attributes = attributes,
                       .block = block,
                       .annotations = {.doc = tag}});
        return result;
    }

    ValueId layer(ValueId x, ValueId w, int number) {
        const std::string tag = std::to_string(number);
        return op("Add", {x, op("Relu", {op("MatMul", {x, w}, "product" + tag)}, "relu" + tag)}, "sum" + tag);
    }

    Graph finish(std::vector<ValueId> outputs) {
        graph.main().outputs = std::move(outputs);
        graph.seal();
        return graph;
    }

    Graph graph;
    BlockId block = Graph::kMain;
};

/// The nodes with no partner, "-Op" for A's and "+Op" for B's, and "tag/tag" for pairs whose tags differ.
std::string leftOver(const Graph& a, const Graph& b) {
    const GraphMatch match = matchGraphs(a, b);
    const GraphMatch swapped = matchGraphs(b, a);
    EXPECT_TRUE(match.nodeInB == swapped.nodeInA && match.valueInB == swapped.valueInA);
    std::string text;
    for (std::size_t i = 0; i < a.nodes.size(); ++i) {
        const std::string& tag = a.nodes[i].annotations.doc;
        if (!match.nodeInB[i]) {
            text += "-" + a.nodes[i].op;
        } else if (const std::string& other = b[match.nodeInB[i]].annotations.doc; tag != other) {
            text.append(tag).append("/").append(other);
        }
    }
    for (std::size_t i = 0; i < b.nodes.size(); ++i) {
        if (!match.nodeInA[i]) text += "+" + b.nodes[i].op;
    }
    return text;
}

/// Six layers. `step` stands in for each, and is given its number.
Graph stack(FunctionRef<ValueId(Sketch&, ValueId, int)> step) {
    Sketch g;
    ValueId x = g.input();
    for (int number = 0; number < 6; ++number) x = step(g, x, number);
    return g.finish({x});
}

ValueId plainLayer(Sketch& g, ValueId x, int number) {
    return g.layer(x, g.weight(static_cast<std::uint64_t>(number)), number);
}

Graph plainStack() {
    return stack([](Sketch& g, ValueId x, int n) { return plainLayer(g, x, n); });
}

TEST(Match, WeightsTellWhichBlockWasRemoved) {
    const Graph b = stack([](Sketch& g, ValueId x, int n) { return n == 3 ? x : plainLayer(g, x, n); });
    EXPECT_EQ(leftOver(plainStack(), b), "-MatMul-Relu-Add");
}

TEST(Match, AlignsIdenticalBlocksAroundInsertions) {
    const Graph a = stack([](Sketch& g, ValueId x, int n) { return g.layer(x, g.weight(1), n); });
    const Graph b = stack(
        [](Sketch& g, ValueId x, int n) { return g.layer(n == 2 || n == 4 ? g.op("Tanh", {x}) : x, g.weight(1), n); });
    EXPECT_EQ(leftOver(a, b), "+Tanh+Tanh");
}

TEST(Match, PairsARetrainedModelThroughQuantisation) {
    const Graph a = plainStack();
    std::string added;
    const Graph b = stack([&](Sketch& g, ValueId x, int n) {
        const ValueId scale = g.weight(50);
        const ValueId w = g.op("DequantizeLinear", {g.weight(100 + static_cast<std::uint64_t>(n)), scale});
        added += "+DequantizeLinear+QuantizeLinear+DequantizeLinear";
        return g.layer(g.op("DequantizeLinear", {g.op("QuantizeLinear", {x, scale}), scale}), w, n);
    });
    EXPECT_EQ(leftOver(a, b), added);
    EXPECT_EQ(matchGraphs(a, b).valueInB[a.nodes[0].inputs[1].index()], b.nodes[0].inputs[0]);
}

TEST(Match, PairsAPlainChainWhoseActivationsQuantisationAbsorbed) {
    const Graph a = stack([](Sketch& g, ValueId x, int n) {
        return g.op("Relu", {g.op("MatMul", {x, g.weight(static_cast<std::uint64_t>(n))}, std::to_string(n))});
    });
    std::string removed;
    std::string added;
    const Graph b = stack([&](Sketch& g, ValueId x, int n) {
        const ValueId scale = g.weight(50);
        const ValueId w = g.op("DequantizeLinear", {g.weight(100 + static_cast<std::uint64_t>(n)), scale});
        removed += "-Relu";
        added += "+DequantizeLinear+QuantizeLinear+DequantizeLinear";
        x = g.op("MatMul", {x, w}, std::to_string(n));
        return g.op("DequantizeLinear", {g.op("QuantizeLinear", {x, scale}), scale});
    });
    EXPECT_EQ(leftOver(a, b), removed + added);
}

TEST(Match, NeedsNoElementsOfWeights) {
    const Graph b = stack([](Sketch& g, ValueId x, int n) {
        const LazyTensor missing = LazyTensor::unavailable(ElementType::Float32, {2, 2}, {.cause = "no file"});
        return g.layer(x, g.graph.addWeight(g.block, {}, missing), n);
    });
    EXPECT_EQ(leftOver(plainStack(), b), "");
}

TEST(Match, AConstantStandsForAWeight) {
    const Graph a = plainStack();
    const Graph b = stack([](Sketch& g, ValueId x, int n) {
        if (n != 0) return plainLayer(g, x, n);
        return g.layer(x, g.op("Constant", {}, {}, {{"value", randomTensor({2, 2}, 0)}}), n);
    });
    EXPECT_EQ(leftOver(a, b), "+Constant");
    EXPECT_EQ(matchGraphs(a, b).valueInB[a.nodes[0].inputs[1].index()], b.nodes[0].outputs[0]);
}

TEST(Match, AnInputAddedInFrontShiftsNothing) {
    const auto make = [](bool extra) {
        Sketch g;
        const ValueId added = extra ? g.input() : ValueId();
        const ValueId x = g.op("Relu", {g.input()}, "x");
        const ValueId y = g.op("Sub", {x, g.op("Relu", {g.input()}, "y")});
        return g.finish({extra ? g.op("Mul", {added, y}) : y});
    };
    const Graph a = make(false);
    const Graph b = make(true);
    EXPECT_EQ(leftOver(a, b), "+Mul");
    EXPECT_EQ(matchGraphs(a, b).valueInB[a.main().inputs[0].index()], b.main().inputs[1]);
}

/// Unread sums of neighbours in rings of these lengths. Every vertex has the same surroundings, at any distance.
Graph rings(const std::vector<std::size_t>& lengths) {
    Sketch g;
    const ValueId x = g.input();
    for (const std::size_t length : lengths) {
        std::vector<ValueId> ring(length);
        for (ValueId& each : ring) each = g.op("Neg", {x}, std::to_string(length));
        for (std::size_t i = 0; i < length; ++i) g.op("Add", {ring[i], ring[(i + 1) % length]}, std::to_string(length));
    }
    return g.finish({x});
}

TEST(Match, TellsApartRegularPatterns) {
    EXPECT_EQ(leftOver(rings({3, 6, 3, 4}), rings({6, 4, 3, 3})), "");
}

TEST(Match, PairsThousandsOfEqualBranchesConsistently) {
    const auto make = [](std::size_t stride, bool edited) {
        Sketch g;
        const ValueId x = g.input();
        std::vector<ValueId> ends(3001, x);
        for (const char* op : {"Neg", "Relu", "Exp"}) {
            for (std::size_t i = 0; i < ends.size(); ++i) {
                ValueId& end = ends[i * stride % ends.size()];
                end = g.op(op, {end});
            }
            stride *= stride;
        }
        if (edited) ends[7] = g.op("Tanh", {ends[7]});
        return g.finish({g.op("Sum", ends)});
    };
    const Graph a = make(1, false);
    for (const bool edited : {false, true}) {
        const Graph b = make(7, edited);
        EXPECT_EQ(leftOver(a, b), edited ? "+Tanh" : "");
        const GraphMatch match = matchGraphs(a, b);
        for (std::size_t i = 0; i + 1 < a.nodes.size(); ++i) {
            ASSERT_TRUE(match.nodeInB[i]);
            ASSERT_EQ(match.valueInB[a.nodes[i].inputs[0].index()], b[match.nodeInB[i]].inputs[0]);
        }
    }
}

TEST(Match, PairsSubgraphsByAttributeName) {
    const auto make = [](const std::vector<std::string>& names, bool edited) {
        Sketch g;
        const ValueId x = g.input();
        Attributes branches;
        for (const std::string& name : names) {
            g.block = g.graph.addBlock();
            const ValueId y = g.op("Relu", {edited && name == "else_branch" ? g.op("Tanh", {x}) : x}, name);
            g.graph[g.block].outputs = {y};
            branches.set(name, g.block);
        }
        g.block = Graph::kMain;
        return g.finish({g.op("If", {g.input()}, {}, branches)});
    };
    EXPECT_EQ(leftOver(make({"then_branch", "else_branch"}, false), make({"else_branch", "then_branch"}, true)),
              "+Tanh");
}

TEST(Match, PairsRenamedFunctions) {
    const auto make = [](const std::string& name, bool edited) {
        Sketch g;
        g.block = g.graph.addBlock();
        const ValueId y = g.op("Relu", {g.input()}, "inner");
        g.graph[g.block].outputs = {edited ? g.op("Tanh", {y}) : y};
        g.graph.functions.push_back({.name = name, .body = g.block});
        g.block = Graph::kMain;
        return g.finish({g.op(name, {g.op(name, {g.input()}, "first")}, "second")});
    };
    EXPECT_EQ(leftOver(make("Layer", false), make("F17", true)), "+Tanh");
}

TEST(Match, NamesBreakTies) {
    const auto make = [](const std::vector<std::string>& names) {
        Sketch g;
        const ValueId x = g.input();
        for (const std::string& name : names) {
            g.op("Relu", {x}, name);
            g.graph.nodes.back().name = name;
        }
        return g.finish({x});
    };
    EXPECT_EQ(leftOver(make({"p", "q", "r"}), make({"r", "p", "q"})), "");
    EXPECT_EQ(leftOver(make({"p", "q", "r"}), make({"r", "p"})), "-Relu");
}

TEST(Match, LeavesMostOfUnrelatedModelsUnpaired) {
    SKIP_WITHOUT_CORPUS();
    const auto a = openModel(corpusPath("diff/attribute-changed/a.onnx")).graph;
    const auto b = openModel(corpusPath("diff/sub-operands-swapped/a.onnx")).graph;
    const std::vector<NodeId> partners = matchGraphs(*a, *b).nodeInB;
    EXPECT_GT(std::count(partners.begin(), partners.end(), NodeId()) * 2, std::ssize(partners));
}

}  // namespace
}  // namespace opscope::test
