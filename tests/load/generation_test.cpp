#include <algorithm>

#include "inputs_fixture.h"

namespace opscope::test {
namespace {

constexpr ElementType kInt64 = ElementType::Int64;

class Generated : public Inputs {
protected:
    void addDecoder(const std::string& maskLength) {
        add("input_ids", {"batch", "sequence"}, kInt64);
        add("attention_mask", {"batch", maskLength}, kInt64);
        add("position_ids", {"batch", "sequence"}, kInt64);
        add("past_key_values.0.key", {"batch", "2", "past", "8"});
    }

    ValueId pool(ValueId x, const Ints& window) {
        return apply("MaxPool", {x}, {{"kernel_shape", window}, {"strides", window}});
    }

    ValueId inside(BlockId block, const std::string& op, const std::vector<ValueId>& operands) {
        const ValueId result = graph.addValue(block, op);
        graph.addNode({.op = op, .inputs = operands, .outputs = {result}, .block = block});
        return result;
    }

    /// The least and the greatest element of the first input.
    Ints ends() {
        const Ints drawn = fed().converted(kInt64).toInts();
        return {*std::min_element(drawn.begin(), drawn.end()), *std::max_element(drawn.begin(), drawn.end())};
    }
};

TEST_F(Generated, AMaskCoversCacheAndTokensHoweverItsLengthIsLabelled) {
    for (const char* label : {"past+sequence", "total_sequence_length", "past + 1", "sequence", "?"}) {
        SCOPED_TRACE(label);
        graph = Graph();
        addDecoder(label);
        EXPECT_EQ(fed({}, 1).shape(), (Shape{2, fed({}, 0).shape()[1] + fed({}, 3).shape()[2]}));
        EXPECT_GT(fed({}, 3).shape()[2], 2);
        EXPECT_EQ(fed({.dims = {"sequence=3", "past=6"}}, 1).shape(), (Shape{2, 9}));
        EXPECT_EQ(fed({.shapes = {"input_ids:[1,4]", "attention_mask:[1,4]"}}, 3).shape(), (Shape{1, 2, 0, 8}));
    }
}

TEST_F(Generated, AShortMaskThatIsGivenIsSplitBetweenCacheAndTokens) {
    addDecoder("total");
    const InputOptions options{.dims = {"total=3"}};
    EXPECT_EQ(fed(options, 0).shape()[1] + fed(options, 3).shape()[2], 3);
}

TEST_F(Generated, PositionsContinueFromTheCache) {
    addDecoder("total");
    EXPECT_EQ(fed({.dims = {"batch=2", "sequence=2", "past=6"}}, 2).toInts(), (Ints{6, 7, 6, 7}));
}

TEST_F(Generated, AMaskWithUnnamedDimensionsMatchesItsTokens) {
    add("input_ids", {"?", "?"}, kInt64);
    add("attention_mask", {"?", "?"}, kInt64);
    EXPECT_EQ(fed({}, 0).shape(), fed({}, 1).shape());
}

TEST_F(Generated, SidesAreMultiplesOfAUNetsStride) {
    const ValueId x = add("x", {"1", "1", "h", "w"});
    apply("Concat", {x, apply("Resize", {pool(x, {5, 5}), {}, weight(f32({4}, {1, 1, 5, 5}))})}, {{"axis", 1}});
    const Shape shape = fed().shape();
    EXPECT_EQ(shape[2] % 5, 0);
    EXPECT_EQ(shape[3] % 5, 0);
    EXPECT_NE(shape[2], shape[3]);
}

TEST_F(Generated, ASignalIsLongEnoughForSeveralWindows) {
    pool(add("x", {"batch", "1", "samples"}), {1500});
    EXPECT_GE(fed().shape()[2], 3000);
    EXPECT_LE(fed().shape()[2], 6000);
}

TEST_F(Generated, AnImageGetsTheSizeThatADenseLayerNeeds) {
    apply("MatMul", {apply("Flatten", {pool(add("x", {"n", "1", "s", "s"}), {2, 2})}), weight(iota({361, 1}))});
    EXPECT_EQ(fed().shape()[2] / 2, 19);
}

TEST_F(Generated, ImpossibleSizesNameTheInputsAndFlags) {
    add("fixed", {"1"});
    const ValueId x = add("x", {"n"});
    apply("Reshape", {x, weight(i64({6}))});
    apply("Reshape", {x, weight(i64({7}))});
    EXPECT_TRUE(contains(refusal({}), "of input 'x'"));
    EXPECT_TRUE(contains(refusal({}), "--dim n=SIZE"));
}

TEST_F(Generated, AGivenSizeThatANodeRejectsIsNamed) {
    pool(add("x", {"batch", "1", "samples"}), {10});
    EXPECT_TRUE(contains(prepare({.dims = {"samples=4"}}).warnings.at(0).cause, "samples=4 in --dim"));
    EXPECT_TRUE(prepare({.dims = {"samples=10"}}).warnings.empty());
}

TEST_F(Generated, IndicesAllowForConstantOffsetsAndFactors) {
    const ValueId doubled = apply("Mul", {add("ids", {"500"}, kInt64), weight(i64({2}))});
    apply("Gather", {weight(iota({20})), apply("Sub", {doubled, weight(i64({4}))})});
    EXPECT_EQ(ends(), (Ints{2, 11}));
}

TEST_F(Generated, FloatsThatAreCastToIndicesAreWhole) {
    apply("Gather", {weight(iota({9})), apply("Cast", {add("ids", {"500"})}, {{"to", 7}})});
    EXPECT_EQ(ends(), (Ints{0, 8}));
}

TEST_F(Generated, IndicesAreFollowedOutOfABranch) {
    const ValueId ids = add("ids", {"500"}, kInt64);
    const BlockId yes = graph.addBlock();
    const BlockId no = graph.addBlock();
    for (const BlockId block : {yes, no}) graph[block].outputs = {inside(block, "Identity", {ids})};
    const ValueId picked =
        apply("If", {add("flag", {}, ElementType::Bool)}, {{"then_branch", yes}, {"else_branch", no}});
    apply("Gather", {weight(iota({9})), picked});
    EXPECT_EQ(ends(), (Ints{0, 8}));
}

TEST_F(Generated, AFunctionsTableIsThatOfEachCall) {
    const BlockId body = graph.addBlock();
    graph[body].outputs = {inside(body, "Gather", {graph.addInput(body, "table", {}), graph.addInput(body, "i", {})})};
    graph.functions.push_back({.name = "Embed", .body = body});
    apply("Embed", {weight(iota({9})), add("ids", {"500"}, kInt64)});
    apply("Embed", {weight(iota({2})), add("kinds", {"500"}, kInt64)});
    EXPECT_EQ(ends(), (Ints{0, 8}));
}

TEST_F(Generated, ALoopRunsNoFurtherThanTheTableThatItsCounterIndexes) {
    const BlockId body = graph.addBlock();
    const ValueId row = inside(body, "Gather", {weight(iota({2})), graph.addInput(body, "i", {})});
    graph[body].outputs = {graph.addInput(body, "go", {}), row};
    apply("Loop", {add("n", {}, kInt64), add("go", {}, ElementType::Bool)}, {{"body", body}});
    EXPECT_EQ(fed({}, 0).getInt(0), 2);
    EXPECT_EQ(fed({}, 1).getInt(0), 1);
}

TEST_F(Generated, AMaskHidesSomethingInTheFormThatItsReaderExpects) {
    const ValueId scores = weight(iota({1, 3}));
    add("mask", {"1", "3"}, kInt64);
    apply("Add", {scores, add("added_mask", {"1", "3"})});
    apply("Where", {add("hiding_mask", {"1", "3"}, ElementType::Bool), weight(f32({}, {-1e9})), scores});
    EXPECT_EQ(fed({}, 0).toInts(), (Ints{1, 1, 0}));
    EXPECT_TRUE(same(fed({}, 1), f32({1, 3}, {0, 0, -10000})));
    EXPECT_EQ(fed({}, 2).toInts(), (Ints{0, 0, 1}));
}

TEST_F(Generated, LengthsFillTheFirstRowAndFallShortInOthers) {
    add("audio", {"batch", "80", "frames"});
    add("audio_lengths", {"batch"}, kInt64);
    const Ints lengths = fed({.dims = {"frames=40"}}, 1).toInts();
    EXPECT_EQ(lengths.at(0), 40);
    EXPECT_TRUE(lengths.at(1) >= 1 && lengths.at(1) < 40);
}

TEST_F(Generated, FloatsUnderALogarithmArePositive) {
    apply("Log", {add("x", {"100"})});
    for (const double x : fed().toDoubles()) EXPECT_GT(x, 0);
}

}  // namespace
}  // namespace opscope::test
