// Expected values are worked by hand from the StableHLO specification's definitions.
#include <algorithm>
#include <cmath>

#include <opscope/eval/expansion.h>
#include <opscope/eval/interpreter.h>
#include <opscope/formats/stablehlo/hlo_import.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

Tensor i32(Shape shape, const std::vector<double>& values) {
    return tensorOf(ElementType::Int32, std::move(shape), values);
}

Datum within(const Tensor& tensor, double bound) {
    Datum datum = tensor;
    datum.bound = Tensor::filled(ElementType::Float64, tensor.shape(), bound);
    return datum;
}

std::string join(const Strings& parts) {
    std::string text;
    for (const std::string& part : parts) text += (text.empty() ? "" : ", ") + part;
    return text;
}

std::string typeText(const Tensor& tensor) {
    std::string text = "tensor<";
    for (const std::int64_t size : tensor.shape()) text += std::to_string(size) + "x";
    if (tensor.type() == ElementType::Bool) return text + "i1>";
    return text + (isFloat(tensor.type()) ? "f" : "i") + std::to_string(bitWidth(tensor.type())) + ">";
}

struct NodeCounter : NodeObserver {
    void beforeNode(NodeId /*node*/, const Instance& /*instance*/) override { ++count; }
    void afterNode(NodeId /*node*/, const Instance& /*instance*/, std::vector<Datum>& /*results*/) override {}
    int count = 0;
};

/// One op in generic syntax. `rest` is its attributes and regions.
struct Call {
    std::string op;
    std::string rest;
    std::vector<Datum> operands;

    /// Runs it with results of the expected types, and checks their elements.
    std::vector<Datum> gives(const std::vector<Tensor>& expected, NodeObserver* observer = nullptr) const {
        Strings names, types, parameters, results, resultTypes;
        for (const Datum& operand : operands) {
            names.push_back("%x" + std::to_string(names.size()));
            types.push_back(typeText(operand.tensor));
            parameters.push_back(names.back() + ": " + types.back());
        }
        for (const Tensor& result : expected) {
            results.push_back("%r" + std::to_string(results.size()));
            resultTypes.push_back(typeText(result));
        }
        const std::string text = "func.func @main(" + join(parameters) + ") -> (" + join(resultTypes) + ") {\n" +
                                 join(results) + " = \"stablehlo." + op + "\"(" + join(names) + ") " + rest + " : (" +
                                 join(types) + ") -> (" + join(resultTypes) + ")\nreturn " + join(results) + " : " +
                                 join(resultTypes) + "\n}";
        const Graph graph = importStablehlo(text).graph;
        Feeds feeds;
        for (const Datum& operand : operands) feeds.emplace_back(graph.main().inputs[feeds.size()], operand);
        std::vector<Datum> given = evaluateGraph(graph, feeds, {.trackErrors = true, .observer = observer});
        for (std::size_t k = 0; k < expected.size(); ++k) EXPECT_TRUE(same(given[k].tensor, expected[k])) << text;
        return given;
    }

    std::string refusal(const Tensor& result) const {
        return errorOf([&] { gives({result}); }).cause;
    }
};

/// A region of scalars %a and %b, which returns %c. `T` stands for their type.
std::string region(std::string body, const std::string& element = "f32", const std::string& result = "T") {
    body = "{ ^bb0(%a: T, %b: T):\n" + body + "\nstablehlo.return %c : " + result + " }";
    for (std::size_t at = 0; (at = body.find(" T", at)) != std::string::npos;)
        body.replace(at, 2, " tensor<" + element + ">");
    return body;
}

std::string applies(const std::string& op, const std::string& element = "f32") {
    return "(" + region("%c = stablehlo." + op + " %a, %b : T", element) + ")";
}

std::string compares(const std::string& direction) {
    return region("%c = stablehlo.compare " + direction + ", %a, %b : ( T, T) -> tensor<i1>", "f32", "tensor<i1>");
}

const Tensor kZero = f32({}, {0});
const std::string kAxis0 = "<{dimensions = array<i64: 0>}> ";
const std::string kPairs = "({ ^bb0(%a: tensor<f32>, %b: tensor<f32>, %i: tensor<i32>, %j: tensor<i32>):\n";

TEST(HloReduce, CombinesAlongTheGivenAxes) {
    const std::string outer = "<{dimensions = array<i64: 2, 0>}> ";
    Call{"reduce", outer + applies("add"), {iota({2, 2, 2}), kZero}}.gives({f32({2}, {10, 18})});
    Call{"reduce", outer + applies("maximum"), {iota({2, 2, 2}), kZero}}.gives({f32({2}, {5, 7})});
    Call{"reduce", kAxis0 + applies("minimum", "i32"), {i32({2}, {3, -4}), i32({}, {9})}}.gives({i32({}, {-4})});
    Call{"reduce", kAxis0 + applies("multiply"), {f32({2}, {3, -4}), f32({}, {1})}}.gives({f32({}, {-12})});
    Call{"reduce", kAxis0 + applies("or", "i32"), {i32({2}, {1, 5}), i32({}, {2})}}.gives({i32({}, {7})});
    Call{"reduce", kAxis0 + applies("maximum"), {f32({2}, {NAN, 1}), kZero}}.gives({f32({}, {NAN})});
    Call{"reduce", kAxis0 + applies("add"), {f32({0, 2}, {}), f32({}, {7})}}.gives({f32({2}, {7, 7})});
}

TEST(HloReduce, RoundsASumOnceAndBoundsItByItsTerms) {
    const Call sum{"reduce", kAxis0 + applies("add"), {f32({3}, {1e8, 1, -1e8}), kZero}};
    EXPECT_GE(sum.gives({f32({}, {1})})[0].bound.get(0), 1);  // Left to right in float32, it is 0.
}

TEST(HloReduce, RunsAnyOtherRegionUnobserved) {
    const std::string squares = region("%s = stablehlo.multiply %b, %b : T\n%c = stablehlo.add %a, %s : T");
    NodeCounter counter;
    const auto results =
        Call{"reduce", kAxis0 + "(" + squares + ")", {iota({4}), kZero}}.gives({f32({}, {14})}, &counter);
    EXPECT_EQ(counter.count, 1);
    EXPECT_GT(results[0].bound.get(0), 0);
    EXPECT_LT(results[0].bound.get(0), 1e-4);
}

TEST(HloReduce, DoubtsAnArgmaxOnlyWhereKeysAreClose) {
    const std::string argmax = kAxis0 + R"(({ ^bb0(%a: tensor<f32>, %i: tensor<i32>, %b: tensor<f32>, %j: tensor<i32>):
        %p = stablehlo.compare GE, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
        %v = stablehlo.select %p, %a, %b : tensor<i1>, tensor<f32>
        %k = stablehlo.select %p, %i, %j : tensor<i1>, tensor<i32>
        stablehlo.return %v, %k : tensor<f32>, tensor<i32> }))";
    const auto indexBound = [&](double error) {
        const Call call{"reduce",
                        argmax,
                        {within(f32({4}, {1, 9, 2, 8}), error), iota({4}, ElementType::Int32), kZero, i32({}, {0})}};
        return call.gives({f32({}, {9}), i32({}, {1})})[1].bound;
    };
    EXPECT_FALSE(indexBound(0.25));
    EXPECT_EQ(indexBound(0.75).get(0), 2);
}

TEST(HloReduce, ExpandsForBackendsOnlyFromItsIdentity) {
    const auto expanded = [](const std::string& op, double initial) {
        const Graph graph = importStablehlo(
                                "func.func @main(%x: tensor<2x4xf32>, %z: tensor<f32>) -> tensor<2xf32> {\n"
                                "%r = stablehlo.reduce(%x init: %z) applies stablehlo." +
                                op +
                                " across dimensions = [1] : "
                                "(tensor<2x4xf32>, tensor<f32>) -> tensor<2xf32>\nreturn %r : tensor<2xf32> }")
                                .graph;
        const Tensor x = iota({2, 4});
        const Fact operand{typeOf(x)};
        const Fact start{typeOf(kZero), f32({}, {initial})};
        const auto expansion = expandNode(graph, graph[graph.main().nodes[0]], std::vector{&operand, &start});
        if (!expansion) return Tensor();
        const std::vector<ValueId>& inputs = expansion->graph.main().inputs;
        return evaluateGraph(expansion->graph, {{inputs[0], x}, {inputs[1], f32({}, {initial})}})[0].tensor;
    };
    EXPECT_TRUE(same(expanded("add", 0), f32({2}, {6, 22})));
    EXPECT_TRUE(same(expanded("maximum", -INFINITY), f32({2}, {3, 7})));
    EXPECT_FALSE(expanded("add", 1));
    EXPECT_FALSE(expanded("maximum", 0));
    EXPECT_FALSE(expanded("multiply", 1));
}

TEST(HloReduceWindow, DilatesPadsAndAccumulates) {
    const auto sums = [](const std::string& window, const Tensor& x) {
        return Call{"reduce_window", "<{" + window + "}> " + applies("add"), {x, kZero}};
    };
    const Tensor x = f32({3}, {1, 2, 4});
    sums("window_dimensions = array<i64: 3>, padding = dense<[[2, 0]]> : tensor<1x2xi64>", x)
        .gives({f32({3}, {1, 3, 7})});
    sums("window_dimensions = array<i64: 3>, padding = dense<[[0, 2]]> : tensor<1x2xi64>", x)
        .gives({f32({3}, {7, 6, 4})});
    sums("window_dimensions = array<i64: 2>, window_dilations = array<i64: 2>", x).gives({f32({1}, {5})});
    sums("window_dimensions = array<i64: 3>, base_dilations = array<i64: 2>", x).gives({f32({3}, {3, 2, 6})});
    EXPECT_TRUE(contains(sums("window_dimensions = array<i64: 0>", x).refusal(x), "window_dimensions [0]"));
}

TEST(HloSelectAndScatter, AddsEachSourceWhereItsWindowPeaks) {
    const std::string rest =
        "<{window_dimensions = array<i64: 2>}> (" + compares("GE") + ", " + applies("add").substr(1);
    Call{"select_and_scatter", rest, {f32({4}, {1, 5, 2, 2}), f32({3}, {10, 20, 40}), kZero}}.gives(
        {f32({4}, {0, 30, 40, 0})});
}

TEST(HloSort, IsStableAndDoubtsOnlyCloseKeys) {
    const std::string byKey = "<{dimension = 0 : i64, is_stable = true}> " + kPairs + R"(
        %c = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
        stablehlo.return %c : tensor<i1> }))";
    const Call call{"sort", byKey, {within(f32({4}, {2, 7, 2, 5}), 0.5), iota({4}, ElementType::Int32)}};
    const auto results = call.gives({f32({4}, {7, 5, 2, 2}), i32({4}, {1, 3, 0, 2})});
    EXPECT_EQ(results[0].bound.toDoubles(), (Floats{0.5, 0.5, 0.5, 0.5}));
    EXPECT_EQ(results[1].bound.toDoubles(), (Floats{0, 0, 2, 2}));
}

TEST(HloSort, TakesAnyComparator) {
    const std::string bySize = region(
        "%p = stablehlo.abs %a : T\n%q = stablehlo.abs %b : T\n"
        "%c = stablehlo.compare LT, %p, %q : ( T, T) -> tensor<i1>",
        "f32", "tensor<i1>");
    Call{"sort", "(" + bySize + ")", {f32({2, 2}, {-3, 1, 2, -4})}}.gives({f32({2, 2}, {1, -3, 2, -4})});
    const Tensor ones = Tensor::filled(ElementType::Float32, {100}, 1);
    Call{"sort", "(" + compares("LE") + ")", {ones}}.gives({ones});  // Each element comes before every other.
}

TEST(HloMap, AppliesItsRegionToEachElement) {
    Call{"map", kAxis0 + applies("subtract"), {f32({2}, {5, 1}), f32({2}, {2, 4})}}.gives({f32({2}, {3, -3})});
}

TEST(HloGather, ClampsStartsAndPairsBatchingAxes) {
    const std::string rows =
        "<{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], "
        "start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, ";
    Call{"gather", rows + "2>}>", {iota({3, 2}), i32({3}, {9, -1, 1})}}.gives({f32({3, 2}, {4, 5, 0, 1, 2, 3})});
    EXPECT_TRUE(
        contains(Call{"gather", rows + "3>}>", {iota({3, 2}), i32({1}, {0})}}.refusal(iota({1, 3})), "does not fit"));
    const std::string batched =
        "<{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], "
        "operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], "
        "index_vector_dim = 1>, slice_sizes = array<i64: 1, 1>}>";
    Call{"gather", batched, {iota({2, 3}), i32({2, 1}, {2, 0})}}.gives({f32({2}, {2, 3})});
}

TEST(HloScatter, CombinesRepeatsAndSkipsWhatIsOutOfRange) {
    const std::string numbers =
        "<{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], "
        "scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ";
    const std::vector<Datum> operands{iota({4}), i32({4}, {0, 1, 3, -7}),
                                      f32({4, 2}, {10, 20, 30, 40, 50, 60, 70, 80})};
    Call{"scatter", numbers + applies("add"), operands}.gives({f32({4}, {10, 51, 42, 53})});
    const std::string replaces = "({ ^bb0(%a: tensor<f32>, %b: tensor<f32>): stablehlo.return %b : tensor<f32> })";
    Call{"scatter", numbers + replaces, operands}.gives({f32({4}, {10, 30, 40, 50})});
}

TEST(HloDynamicSlice, ClampsItsStart) {
    const Tensor low = i32({}, {-1});
    const Tensor high = i32({}, {5});
    Call{"dynamic_slice", "<{slice_sizes = array<i64: 2, 2>}>", {iota({3, 3}), low, high}}.gives(
        {f32({2, 2}, {1, 2, 4, 5})});
    Call{"dynamic_update_slice", "", {iota({2, 3}), f32({1, 2}, {8, 9}), high, low}}.gives(
        {f32({2, 3}, {0, 1, 2, 8, 9, 5})});
}

TEST(HloControl, WhileTestsBeforeEachTrip) {
    const std::string doubles = "(" + compares("LT") + R"(, { ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %c = stablehlo.add %a, %a : tensor<f32>
        stablehlo.return %c, %b : tensor<f32>, tensor<f32> }))";
    Call{"while", doubles, {f32({}, {1}), f32({}, {9})}}.gives({f32({}, {16}), f32({}, {9})});
    Call{"while", doubles, {f32({}, {1}), kZero}}.gives({f32({}, {1}), kZero});
}

TEST(HloControl, ChoosesABranch) {
    const auto branch = [](const std::string& value) {
        return "{ %c = stablehlo.constant dense<" + value + "> : tensor<i32>\nstablehlo.return %c : tensor<i32> }";
    };
    const std::string branches = "(" + branch("10") + ", " + branch("20") + ")";
    Call{"if", branches, {tensorOf(ElementType::Bool, {}, {1})}}.gives({i32({}, {10})});
    Call{"case", branches, {i32({}, {0})}}.gives({i32({}, {10})});
    for (const double index : {-1, 1, 2}) Call{"case", branches, {i32({}, {index})}}.gives({i32({}, {20})});
}

TEST(HloControl, TuplesAndBarriersKeepValuesAndBounds) {
    const Graph graph = importStablehlo(R"(func.func @main(%x: tensor<f32>) -> tensor<f32> {
        %k = "stablehlo.after_all"() : () -> !stablehlo.token
        %t = "stablehlo.tuple"(%k, %x) : (!stablehlo.token, tensor<f32>) -> tuple<!stablehlo.token, tensor<f32>>
        %y = "stablehlo.get_tuple_element"(%t) <{index = 1 : i32}> : (tuple<!stablehlo.token, tensor<f32>>) -> tensor<f32>
        %z = stablehlo.optimization_barrier %y : tensor<f32>
        return %z : tensor<f32> })")
                            .graph;
    const Datum z =
        evaluateGraph(graph, {{graph.main().inputs[0], within(f32({}, {3}), 0.5)}}, {.trackErrors = true})[0];
    EXPECT_EQ(z.tensor.get(0), 3);
    EXPECT_EQ(z.bound.get(0), 0.5);
}

TEST(HloCollectives, RunAsOneReplica) {
    const std::string alone = "<{replica_groups = dense<0> : tensor<1x1xi64>}> ";
    const Tensor x = f32({2}, {3, 4});
    Call{"all_reduce", alone + applies("add"), {x}}.gives({x});
    Call{"collective_broadcast", alone, {x}}.gives({x});
    Call{"collective_permute", "<{source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}>", {x}}.gives(
        {f32({2}, {0, 0})});
    EXPECT_TRUE(contains(Call{"all_gather", alone, {x}}.refusal(iota({4})), "several replicas"));
}

}  // namespace
}  // namespace opscope::test
