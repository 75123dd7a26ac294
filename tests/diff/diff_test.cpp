#include <gtest/gtest.h>

#include <opscope/analysis/diff/diff.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

/// A graph built by hand, so that it may hold what the builder would tidy or reject.
struct Net {
    explicit Net(int opset = 18) : version(opset) { graph.info.opsets = {{"", opset}}; }

    ValueId input(Dims dims = {2, 4}, ElementType type = ElementType::Float32) {
        return graph.addInput(block, "", Type::tensor(type, std::move(dims)));
    }
    ValueId weight(LazyTensor tensor) { return graph.addWeight(block, "w", std::move(tensor)); }
    ValueId op(std::string name, std::vector<ValueId> operands, Attributes attributes = {}, std::size_t results = 1) {
        Node node;
        node.op = std::move(name);
        node.version = version;
        node.block = block;
        node.inputs = std::move(operands);
        node.attributes = std::move(attributes);
        for (std::size_t i = 0; i < results; ++i) node.outputs.push_back(graph.addValue(block, ""));
        return graph[graph.addNode(std::move(node))].outputs[0];
    }
    BlockId inner(FunctionRef<ValueId()> body) {
        const BlockId outer = std::exchange(block, graph.addBlock());
        const ValueId result = body();
        graph[block].outputs = {result};
        return std::exchange(block, outer);
    }
    void output(ValueId value) { graph.main().outputs.push_back(value); }

    Graph graph;
    BlockId block = Graph::kMain;
    int version;
};

/// Builds A (`inB` false) or B, and returns its last output.
using Recipe = FunctionRef<ValueId(Net& net, bool inB)>;

struct Conditions {
    std::vector<ChangeKind> ignored;
    int opsetA = 18;
    int opsetB = 18;
};

GraphDiff diffOf(Recipe recipe, const Conditions& conditions = {}) {
    Net a(conditions.opsetA);
    Net b(conditions.opsetB);
    a.output(recipe(a, false));
    b.output(recipe(b, true));
    a.graph.seal();
    b.graph.seal();
    GraphDiff diff = diffGraphs(a.graph, b.graph, {.ignored = conditions.ignored});
    const GraphDiff back = diffGraphs(b.graph, a.graph, {.ignored = conditions.ignored});
    EXPECT_EQ(back.added, diff.removed);
    EXPECT_EQ(back.removed, diff.added);
    EXPECT_EQ(back.changed.size(), diff.changed.size());
    EXPECT_EQ(back.interface.size(), diff.interface.size());
    return diff;
}

/// The rewrites, and then the interface's changes.
Strings linesOf(Recipe recipe, const Conditions& conditions = {}) {
    const GraphDiff diff = diffOf(recipe, conditions);
    EXPECT_TRUE(diff.unchecked.empty());
    Strings lines;
    for (const auto& [summary, hunks] : diff.rewrites) {
        lines.push_back(hunks.size() == 1 ? summary : std::to_string(hunks.size()) + " x " + summary);
    }
    for (const Change& change : diff.interface) lines.push_back(change.subject + ": " += toString(change.kind));
    return lines;
}

TEST(DiffGraphs, SpellingsOfOneComputationAreTheSame) {
    const auto recipe = [](Net& n, bool inB) {
        const ValueId x = n.input({Dim::symbol(inB ? "n" : "batch"), 2, 4, 4});
        const ValueId w = n.weight(iota({2, 2, 1, 1}));
        const Attributes spelled = {
            {"group", 1}, {"strides", Ints{1, 1}}, {"pads", Ints{0, 0, 0, 0}}, {"kernel_shape", Ints{1, 1}}};
        ValueId y = inB ? n.op("Conv", {x, w, {}}, spelled) : n.op("Conv", {x, w});
        y = inB ? n.op("Mul", {n.op("Constant", {}, {{"value_float", 2.0}}), y})
                : n.op("Mul", {y, n.weight(f32({}, {2}))});
        y = n.op("Softmax", {y}, {{"axis", inB ? 1 : -3}});
        y = n.op("Unsqueeze", {y, n.weight(i64({inB ? 4 : -1}))});
        if (inB) n.weight(iota({3}));
        if (inB) n.graph[y].declared = Type::unranked(ElementType::Float32);
        return n.op("Transpose", {y}, inB ? Attributes{{"perm", Ints{4, 3, 2, 1, 0}}} : Attributes());
    };
    EXPECT_EQ(linesOf(recipe), Strings());
}

TEST(DiffGraphs, AnAttributeIsComparedWithItsDefault) {
    const GraphDiff diff = diffOf([](Net& n, bool inB) {
        return n.op("LeakyRelu", {n.input()}, inB ? Attributes{{"alpha", 0.5}} : Attributes());
    });
    ASSERT_EQ(diff.changed.size(), 1U);
    const Change& change = diff.changed[0].changes.at(0);
    EXPECT_EQ((Strings{change.subject, change.inA, change.inB}), (Strings{"alpha", "0.01", "0.5"}));
}

TEST(DiffGraphs, AWeightChangeHasItsSize) {
    const auto recipe = [](Net& n, bool inB) {
        return n.op("Add", {n.input({2}), n.weight(f32({2}, {3, inB ? 0. : 4.}))});
    };
    const GraphDiff diff = diffOf(recipe);
    ASSERT_EQ(diff.changed.size(), 1U);
    const WeightDelta delta = diff.changed[0].changes.at(0).delta.value_or(WeightDelta());
    EXPECT_EQ(delta.elements, 2U);
    EXPECT_EQ(delta.changedElements, 1U);
    EXPECT_EQ(delta.largest, 4);
    EXPECT_DOUBLE_EQ(delta.relative, 0.8);
    EXPECT_TRUE(diffOf(recipe, {.ignored = {ChangeKind::Weight}}).same());
}

TEST(DiffGraphs, AMissingWeightIsUncheckedUnlessItsHashIsKnown) {
    std::optional<std::uint64_t> hash;
    const auto recipe = [&](Net& n, bool inB) {
        const LazyTensor missing = LazyTensor::unavailable(ElementType::Float32, {4}, {.cause = "no such file"}, hash);
        return n.op("Add", {n.input(), n.weight(inB ? missing : iota({4}))});
    };
    const GraphDiff diff = diffOf(recipe);
    EXPECT_TRUE(diff.same());
    ASSERT_EQ(diff.unchecked.size(), 1U);
    EXPECT_EQ(diff.unchecked[0].cause, "1 weight could not be compared: no such file");
    EXPECT_EQ(linesOf(recipe, {.ignored = {ChangeKind::Weight}}), Strings());
    hash = contentHash(iota({4}));
    EXPECT_EQ(linesOf(recipe), Strings());
    hash = 1;
    EXPECT_EQ(linesOf(recipe), Strings{"Add: weights changed"});
}

TEST(DiffGraphs, AnInsertedNodeDoesNotChangeItsReaderOrHideASwap) {
    bool swap = false;
    const auto recipe = [&](Net& n, bool inB) {
        const ValueId x = n.input();
        const ValueId p = n.op("Relu", {x});
        const ValueId q = inB ? n.op("Tanh", {n.op("Exp", {x})}) : n.op("Exp", {x});
        return inB && swap ? n.op("Sub", {q, p}) : n.op("Sub", {p, q});
    };
    EXPECT_EQ(linesOf(recipe), Strings{"Tanh added"});
    swap = true;
    EXPECT_EQ(linesOf(recipe), (Strings{"Tanh added", "Sub: operand order changed"}));
}

TEST(DiffGraphs, AReaderOrOutputMovedPastANodeIsAChange) {
    EXPECT_EQ(linesOf([](Net& n, bool inB) {
                  const ValueId before = n.op("Exp", {n.input()});
                  const ValueId after = n.op("Relu", {before});
                  n.output(after);
                  return n.op("Neg", {inB ? after : before});
              }),
              Strings{"Neg: wiring changed"});
    EXPECT_EQ(linesOf([](Net& n, bool inB) {
                  const ValueId before = n.op("Exp", {n.input()});
                  const ValueId after = n.op("Relu", {before});
                  n.output(inB ? after : before);
                  return n.op("Neg", {after});
              }),
              Strings{"output 0: output"});
}

TEST(DiffGraphs, InputsAndOutputsAddedInFrontDoNotChangeTheRest) {
    EXPECT_EQ(linesOf([](Net& n, bool inB) {
                  if (inB) n.output(n.input({7}, ElementType::Int64));
                  return n.op("Relu", {n.input()});
              }),
              (Strings{"input 0: input", "output 0: output"}));
}

TEST(DiffGraphs, ABatchSizeIsReportedWhereItStartsAndCanBeIgnored) {
    const auto recipe = [](Net& n, bool inB) {
        const std::int64_t batch = inB ? 8 : 1;
        return n.op("Relu", {n.op("Reshape", {n.op("Exp", {n.input({batch, 2, 2})}), n.weight(i64({batch, 4}))})});
    };
    EXPECT_EQ(linesOf(recipe), (Strings{"Reshape: shape changed", "input 0: shape"}));
    EXPECT_EQ(linesOf(recipe, {.ignored = {ChangeKind::Weight}}).size(), 2U);
    EXPECT_EQ(linesOf(recipe, {.ignored = {ChangeKind::Shape}}), Strings());
}

TEST(DiffGraphs, UntyingTwoNamedSizesIsAChange) {
    EXPECT_EQ(linesOf([](Net& n, bool inB) {
                  return n.op("Relu", {n.input({Dim::symbol("n"), Dim::symbol(inB ? "m" : "n")})});
              }),
              Strings{"input 0: shape"});
}

TEST(DiffGraphs, IgnoringElementTypesStillComparesTheNumbers) {
    double inHalves = 2;
    const auto recipe = [&](Net& n, bool inB) {
        const ElementType type = inB ? ElementType::Float16 : ElementType::Float32;
        return n.op("Relu", {n.op("Mul", {n.input({2}, type), n.weight(tensorOf(type, {}, {inB ? inHalves : 2}))})});
    };
    EXPECT_EQ(linesOf(recipe), (Strings{"Mul: element type changed", "input 0: element_type"}));
    EXPECT_EQ(linesOf(recipe, {.ignored = {ChangeKind::ElementType}}), Strings());
    inHalves = 3;
    EXPECT_EQ(linesOf(recipe, {.ignored = {ChangeKind::ElementType}}), Strings{"Mul: weights changed"});
}

TEST(DiffGraphs, AnOpsetChangesOnlyTheNodesWhoseMeaningItAlters) {
    const auto recipe = [](Net& n, bool inB) {
        const ValueId last = n.op("LogSoftmax", {n.input({2, 3, 4})}, {{"axis", 2}});
        const ValueId x = n.op("Softmax", {last}, {{"axis", 1}});
        return inB ? n.op("ReduceMean", {x, n.weight(i64({1}))}) : n.op("ReduceMean", {x}, {{"axes", Ints{1}}});
    };
    EXPECT_EQ(linesOf(recipe, {.opsetA = 12}), (Strings{"Softmax: meaning changed", "ai.onnx: opset"}));
}

TEST(DiffGraphs, ASplitIntoMorePartsIsAChange) {
    EXPECT_EQ(linesOf([](Net& n, bool inB) { return n.op("Split", {n.input({12})}, {}, inB ? 3 : 2); },
                      {.opsetA = 13, .opsetB = 13}),
              Strings{"Split: results changed"});
}

TEST(DiffGraphs, CapturesAndOutputsOfSubgraphsAreCompared) {
    bool direct = false;
    const auto recipe = [&](Net& n, bool inB) {
        const ValueId p = n.op("Exp", {n.input()});
        const ValueId q = n.op("Relu", {p});
        n.output(q);
        const ValueId captured = inB ? q : p;
        const BlockId yes = n.inner([&] { return direct ? captured : n.op("Neg", {captured}); });
        const BlockId no = n.inner([&] { return n.op("Add", {p, q}); });
        return n.op("If", {n.input({}, ElementType::Bool)}, {{"then_branch", yes}, {"else_branch", no}});
    };
    EXPECT_EQ(linesOf(recipe), Strings{"Neg: wiring changed"});
    direct = true;
    EXPECT_EQ(linesOf(recipe), Strings{"If: then_branch output 0 changed"});
}

TEST(DiffGraphs, SwappedBranchesDiffer) {
    EXPECT_FALSE(diffOf([](Net& n, bool inB) {
                     const ValueId x = n.input();
                     const BlockId p = n.inner([&] { return n.op("Neg", {x}); });
                     const BlockId q = n.inner([&] { return n.op("Exp", {x}); });
                     return n.op("If", {n.input({}, ElementType::Bool)},
                                 {{"then_branch", inB ? q : p}, {"else_branch", inB ? p : q}});
                 }).same());
}

TEST(DiffGraphs, AnEditInAFunctionIsReportedOnce) {
    EXPECT_EQ(linesOf([](Net& n, bool inB) {
                  const BlockId body = n.inner([&] { return n.op("Elu", {n.input()}, {{"alpha", inB ? 2.0 : 3.0}}); });
                  n.graph.functions.push_back({.name = "Act", .body = body, .opsets = n.graph.info.opsets});
                  return n.op("Act", {n.op("Act", {n.input()})});
              }),
              Strings{"Elu: alpha changed"});
}

TEST(DiffRewrites, AdjacentCopiesStayApart) {
    enum class Edit : std::uint8_t { Retrain, Fold, Fuse } edit = Edit::Retrain;
    const auto recipe = [&](Net& n, bool inB) {
        ValueId x = n.input({1, 4, 3, 3});
        for (std::uint64_t i = 0; i < 3; ++i) {
            const ValueId w = n.weight(randomTensor({4, 4, 1, 1}, inB && edit != Edit::Fuse ? i + 10 : i));
            const ValueId c = n.weight(randomTensor({4}, i + 20));
            x = n.op(inB && edit == Edit::Fuse ? "FusedConv" : "Conv", {x, w});
            if (!inB && edit == Edit::Fold) x = n.op("BatchNormalization", {x, c, c, c, c});
            if (!inB && edit == Edit::Fuse) x = n.op("Relu", {x});
        }
        return x;
    };
    EXPECT_EQ(linesOf(recipe), Strings{"3 x Conv: weights changed"});
    edit = Edit::Fold;
    EXPECT_EQ(linesOf(recipe), Strings{"3 x Conv + BatchNormalization became Conv"});
    edit = Edit::Fuse;
    EXPECT_EQ(linesOf(recipe), Strings{"3 x Conv + Relu became FusedConv"});
}

TEST(DiffRewrites, ALargeHunkIsSummedUpByCounts) {
    EXPECT_EQ(linesOf([](Net& n, bool inB) {
                  ValueId x = n.op("Exp", {n.input()});
                  for (int i = 0; !inB && i < 3; ++i) x = n.op("Add", {x, n.op("Tanh", {n.op("Tanh", {x})})});
                  return n.op("Neg", {x});
              }),
              Strings{"block of 9 nodes removed (6 Tanh, 3 Add)"});
}

}  // namespace
}  // namespace opscope::test
