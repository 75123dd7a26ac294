#include <cmath>

#include <opscope/builder/graph_builder.h>
#include <opscope/eval/inference.h>
#include <opscope/runtime/run.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

constexpr ElementType kFloat = ElementType::Float32;

Tensor flag(bool value) {
    return Tensor::filled(ElementType::Bool, {}, value ? 1 : 0);
}

Feeds feedsFor(const Graph& graph, const std::vector<Datum>& data) {
    Feeds feeds;
    for (const Datum& datum : data) feeds.emplace_back(graph.main().inputs[feeds.size()], datum);
    return feeds;
}

std::vector<Datum> evaluate(const GraphBuilder& b, const std::vector<Datum>& data, bool trackErrors = false) {
    const auto graph = b.graph();
    return evaluateGraph(*graph, feedsFor(*graph, data), {.trackErrors = trackErrors});
}

std::string outputType(const GraphBuilder& b, std::size_t position) {
    const auto graph = b.graph();
    const GraphTypes types = inferTypes(*graph);
    if (!types.errors.empty()) throw Error(types.errors.front());
    return toString(types[graph->main().outputs[position]]);
}

/// A Loop's body with one carried value. `step` takes the trip's number and that value, and returns the outputs
/// after the condition, which stays as it was.
BlockId loopBody(GraphBuilder& b, FunctionRef<std::vector<ValueId>(ValueId, ValueId)> step) {
    return b.subgraph([&] {
        const ValueId trip = b.input(ElementType::Int64, {});
        b.output(b.input(ElementType::Bool, {}));
        for (const ValueId output : step(trip, b.input(Type::unranked(kFloat)))) b.output(output);
    });
}

void outputAll(GraphBuilder& b, const std::vector<ValueId>& values) {
    for (const ValueId value : values) b.output(value);
}

TEST(If, TheBuilderManualsExampleTakesEitherBranch) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {2});
    const ValueId condition = b.input(ElementType::Bool, {});
    const BlockId yes = b.subgraph([&] { b.output(b.relu(x)); });
    const BlockId no = b.subgraph([&] { b.output(x); });
    const ValueId y = b.op("If", {condition}, {{"then_branch", yes}, {"else_branch", no}});
    b.output(y);
    EXPECT_EQ(outputType(b, 0), "float32[2]");
    EXPECT_TRUE(same(evaluate(b, {f32({2}, {-1, 2}), flag(true)})[0].tensor, f32({2}, {0, 2})));
    EXPECT_TRUE(same(evaluate(b, {f32({2}, {-1, 2}), flag(false)})[0].tensor, f32({2}, {-1, 2})));

    Datum doubtful = flag(true);
    doubtful.bound = Tensor::filled(ElementType::Float64, {}, 1);
    EXPECT_FALSE(evaluate(b, {f32({2}, {-1, 2}), flag(false)}, true)[0].bound);
    EXPECT_TRUE(std::isinf(evaluate(b, {f32({2}, {-1, 2}), doubtful}, true)[0].bound.get(0)));
}

TEST(If, WhatOnlyItsBranchesReadStaysAlive) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {2});
    const ValueId condition = b.input(ElementType::Bool, {});
    const ValueId weight = b.weight(f32({2}, {10, 20}));
    const ValueId folded = b.neg(weight);
    const ValueId early = b.relu(x);
    const ValueId later = b.neg(b.add(early, early));
    const BlockId yes = b.subgraph([&] { b.output(b.add(early, weight)); });
    const BlockId no = b.subgraph([&] { b.output(b.add(later, folded)); });
    b.output(b.op("If", {condition}, {{"then_branch", yes}, {"else_branch", no}}));
    const auto graph = b.graph();
    for (const bool taken : {true, false}) {
        const Trace trace = runGraph(graph, feedsFor(*graph, {f32({2}, {1, 2}), flag(taken)}));
        EXPECT_TRUE(same(outputsOf(trace)[0].tensor.load(), taken ? f32({2}, {11, 22}) : f32({2}, {-12, -24})));
    }
}

TEST(If, AKnownConditionIgnoresTheBranchThatDoesNotFit) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {Dim::symbol("n")});
    const ValueId single = b.equal(b.op("Shape", {x}), b.constant(i64({1})));
    const BlockId yes = b.subgraph([&] { b.output(b.squeeze(x, {0})); });
    const BlockId no = b.subgraph([&] { b.output(x); });
    const ValueId y = b.op("If", {single}, {{"then_branch", yes}, {"else_branch", no}});
    b.output(y);
    for (const std::int64_t size : {1, 3}) {
        const GraphTypes types = inferTypes(*b.graph(), {{x, Fact{Type::tensor(kFloat, {size})}}});
        EXPECT_TRUE(types.errors.empty());
        EXPECT_EQ(toString(types[y]), size == 1 ? "float32[]" : "float32[3]");
    }
}

TEST(If, RejectsAConditionOfSeveralElements) {
    GraphBuilder b;
    const ValueId x = b.input(ElementType::Bool, {2});
    const BlockId yes = b.subgraph([&] { b.output(x); });
    const BlockId no = b.subgraph([&] { b.output(x); });
    EXPECT_EQ(errorOf([&] { b.op("If", {x}, {{"then_branch", yes}, {"else_branch", no}}); }).cause,
              "the condition must be a single bool, but is bool[2]");
}

TEST(Loop, StacksScanOutputsEvenOfNoTrips) {
    GraphBuilder b;
    const ValueId count = b.input(ElementType::Int64, {});
    const ValueId x = b.input(kFloat, {Dim::symbol("n")});
    const BlockId body = loopBody(b, [&](ValueId, ValueId sum) { return std::vector{b.add(sum, x), b.neg(sum)}; });
    outputAll(b, b.multiOp("Loop", 2, {count, {}, x}, {{"body", body}}));
    EXPECT_EQ(outputType(b, 1), "float32[?, n]");
    const std::vector<Datum> three = evaluate(b, {i64({}, {3}), f32({2}, {1, 2})});
    EXPECT_TRUE(same(three[0].tensor, f32({2}, {4, 8})));
    EXPECT_TRUE(same(three[1].tensor, f32({3, 2}, {-1, -2, -2, -4, -3, -6})));
    const std::vector<Datum> none = evaluate(b, {i64({}, {0}), f32({2}, {1, 2})});
    EXPECT_TRUE(same(none[0].tensor, f32({2}, {1, 2})));
    EXPECT_TRUE(same(none[1].tensor, f32({0, 2}, {})));
    EXPECT_TRUE(contains(errorOf([&] { evaluate(b, {i64({}, {INT64_MAX}), f32({1}, {1})}); }).cause,
                         "limit of 1,000,000 trips"));
}

TEST(Loop, StopsOnItsConditionAndIsUnboundedWhereThatIsClose) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {});
    const BlockId body = b.subgraph([&] {
        b.input(ElementType::Int64, {});
        b.input(ElementType::Bool, {});
        const ValueId tripled = b.mul(b.input(kFloat, {}), b.constant(f32({}, {3})));
        outputAll(b, {b.less(tripled, b.constant(f32({}, {54}))), tripled});
    });
    b.output(b.op("Loop", {{}, b.constant(flag(true)), x}, {{"body", body}}));
    const Datum clear = evaluate(b, {f32({}, {4})}, true)[0];
    EXPECT_EQ(clear.tensor.get(0), 108);
    EXPECT_LT(clear.bound.get(0), 1e-3);
    const Datum close = evaluate(b, {f32({}, {2})}, true)[0];
    EXPECT_EQ(close.tensor.get(0), 54);
    EXPECT_TRUE(std::isinf(close.bound.get(0)));
}

TEST(Loop, TheBodysFactsHoldOnEveryTrip) {
    GraphBuilder b;
    ValueId doubled;
    const ValueId start = b.constant(f32({1, 2}, {1, 2}));
    const BlockId body = loopBody(b, [&](ValueId trip, ValueId rows) {
        doubled = b.concat({rows, rows}, 0);
        return std::vector{doubled, trip};
    });
    outputAll(b, b.multiOp("Loop", 2, {b.constant(i64({}, {3})), b.constant(flag(true)), start}, {{"body", body}}));
    EXPECT_EQ(outputType(b, 0), "float32[?, 2]");
    EXPECT_EQ(outputType(b, 1), "int64[3]");
    EXPECT_FALSE(inferTypes(*b.graph()).facts[doubled.index()].constant);
    EXPECT_EQ(evaluate(b, {})[0].tensor.shape(), (Shape{8, 2}));
}

TEST(Loop, DeepNestsOfGrowingValuesAreInferred) {
    GraphBuilder b;
    const ValueId once = b.constant(i64({}, {1}));
    const ValueId x = b.input(kFloat, {1});
    const auto nest = [&](const auto& self, int depth) -> ValueId {
        if (depth == 0) return x;
        const BlockId body = loopBody(
            b, [&](ValueId, ValueId grown) { return std::vector{b.concat({grown, self(self, depth - 1)}, 0)}; });
        return b.op("Loop", {once, {}, x}, {{"body", body}});
    };
    b.output(nest(nest, 40));
    EXPECT_EQ(outputType(b, 0), "float32[?]");
    EXPECT_TRUE(same(evaluate(b, {f32({1}, {7})})[0].tensor, Tensor::filled(kFloat, {41}, 7)));
}

TEST(Loop, ARunRecordsEachTripOfNestedBodies) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {});
    ValueId sum;
    ValueId inner;
    const BlockId outerBody = loopBody(b, [&](ValueId, ValueId start) {
        const BlockId innerBody = loopBody(b, [&](ValueId, ValueId last) { return std::vector{sum = b.add(last, x)}; });
        return std::vector{inner = b.op("Loop", {b.constant(i64({}, {3})), {}, start}, {{"body", innerBody}})};
    });
    const ValueId outer = b.op("Loop", {b.constant(i64({}, {2})), {}, x}, {{"body", outerBody}});
    b.output(outer);
    const auto graph = b.graph();
    const Trace trace = runGraph(graph, {{x, f32({}, {1})}}, {.record = Record::Everything});
    std::int64_t seen = 0;
    for (const ObservedValue& observed : trace.values) {
        if (observed.value != sum) continue;
        EXPECT_EQ(observed.instance,
                  (Instance{{(*graph)[outer].producer, seen / 3}, {(*graph)[inner].producer, seen % 3}}));
        EXPECT_EQ(observed.data.load().get(0), 2 + seen++);
    }
    EXPECT_EQ(seen, 6);
}

TEST(Loop, RandomOpsDrawAnewOnEachTrip) {
    GraphBuilder b;
    const BlockId body =
        loopBody(b, [&](ValueId, ValueId x) { return std::vector{x, b.op("RandomUniformLike", {x})}; });
    outputAll(b, b.multiOp("Loop", 2, {b.constant(i64({}, {2})), {}, b.constant(f32({}, {0}))}, {{"body", body}}));
    const Tensor drawn = evaluate(b, {})[1].tensor;
    EXPECT_NE(drawn.get(0), drawn.get(1));
}

/// Adds each item to the state, and gives the sum as a scan output too.
BlockId runningSum(GraphBuilder& b) {
    return b.subgraph([&] {
        const ValueId state = b.input(Type::unranked(kFloat));
        const ValueId sum = b.add(state, b.input(Type::unranked(kFloat)));
        outputAll(b, {sum, sum});
    });
}

TEST(Scan, FollowsAxesAndDirections) {
    GraphBuilder b;
    const ValueId x = b.input(kFloat, {2, Dim::symbol("t")});
    outputAll(b, b.multiOp("Scan", 2, {b.constant(f32({2}, {0, 0})), x},
                           {{"body", runningSum(b)},
                            {"num_scan_inputs", 1},
                            {"scan_input_axes", Ints{-1}},
                            {"scan_input_directions", Ints{1}},
                            {"scan_output_axes", Ints{1}},
                            {"scan_output_directions", Ints{1}}}));
    EXPECT_EQ(outputType(b, 1), "float32[2, t]");
    const std::vector<Datum> y = evaluate(b, {iota({2, 3})});
    EXPECT_TRUE(same(y[0].tensor, f32({2}, {3, 12})));
    EXPECT_TRUE(same(y[1].tensor, f32({2, 3}, {3, 3, 2, 12, 9, 5})));
    EXPECT_TRUE(same(evaluate(b, {f32({2, 0}, {})})[1].tensor, f32({2, 0}, {})));
}

TEST(Scan, Opset8PadsShortSequences) {
    GraphBuilder b({.opset = 8});
    const ValueId lengths = b.input(ElementType::Int64, {2});
    const ValueId x = b.input(kFloat, {2, 3});
    outputAll(b, b.multiOp("Scan", 2, {lengths, b.constant(f32({2}, {0, 10})), x},
                           {{"body", runningSum(b)}, {"num_scan_inputs", 1}, {"directions", Ints{1}}}));
    const std::vector<Datum> y = evaluate(b, {i64({3, 2}), iota({2, 3})});
    EXPECT_TRUE(same(y[0].tensor, f32({2}, {3, 17})));
    EXPECT_TRUE(same(y[1].tensor, f32({2, 3}, {2, 3, 3, 14, 17, 0})));
    EXPECT_TRUE(same(evaluate(b, {i64({0, 0}), iota({2, 3})})[1].tensor, Tensor(kFloat, {2, 3})));
    EXPECT_EQ(errorOf([&] { evaluate(b, {i64({4, 2}), iota({2, 3})}); }).remedy, "use lengths from 0 to 3");
}

TEST(SequenceMap, SharesTensorsAndTypesAnEmptyResult) {
    GraphBuilder b;
    const ValueId members = b.input(Type::sequence(Type::unranked(kFloat)));
    const BlockId body = b.subgraph([&] {
        const ValueId member = b.input(Type::unranked(kFloat));
        b.output(b.cast(b.add(member, b.input(kFloat, {})), ElementType::Int64));
    });
    b.output(b.op("SequenceMap", {members, b.constant(f32({}, {10}))}, {{"body", body}}));
    const Datum y = evaluate(b, {Datum::container(TypeKind::Sequence, {iota({1}), iota({2})})})[0];
    ASSERT_EQ(y.items.size(), 2U);
    EXPECT_TRUE(same(y.items[1].tensor, i64({10, 11})));
    EXPECT_EQ(evaluate(b, {Datum::container(TypeKind::Sequence, {}, kFloat)})[0].itemElement, ElementType::Int64);
}

}  // namespace
}  // namespace opscope::test
