#include <algorithm>

#include "inputs_fixture.h"

namespace opscope::test {
namespace {

TEST_F(Inputs, ComeFromArchivesAndNamedFilesInTheGraphsOrder) {
    add("a=b", {"2"});
    add("c", {"1"});
    writeNpy(folder.file("x=1.npy"), f32({2}, {1, 2}));
    const PreparedInputs inputs =
        prepare({.files = {npz({{"c", f32({1}, {3})}, {"label", i64({1})}}), "a=b=" + folder.file("x=1.npy")}});
    EXPECT_TRUE(same(inputs.feeds.at(0).second.tensor, f32({2}, {1, 2})));
    EXPECT_TRUE(same(inputs.feeds.at(1).second.tensor, f32({1}, {3})));
    EXPECT_TRUE(inputs.generated.empty());
    ASSERT_EQ(inputs.warnings.size(), 1U);
    EXPECT_TRUE(contains(inputs.warnings[0].cause, "label"));
}

TEST_F(Inputs, AFileThatNamesNoInputIsUsedOnlyWhereItsMeaningIsPlain) {
    add("x", {"1"});
    EXPECT_TRUE(same(fed({.files = {npz({{"image", f32({1}, {3})}})}}), f32({1}, {3})));
    add("y", {"1"});
    EXPECT_TRUE(contains(refusal({.files = {npz({{"p", iota({1})}, {"q", iota({1})}})}}), "inputs are x"));
}

TEST_F(Inputs, WiderTypesAreConvertedWithAWarningUnlessThatLosesThem) {
    add("x", {"1"});
    add("n", {"1"}, ElementType::Int32);
    const Tensor x = tensorOf(ElementType::Float64, {1}, {0.5});
    const PreparedInputs inputs = prepare({.files = {npz({{"x", x}, {"n", i64({7})}})}});
    EXPECT_TRUE(same(inputs.feeds[0].second.tensor, f32({1}, {0.5})));
    EXPECT_TRUE(same(inputs.feeds[1].second.tensor, tensorOf(ElementType::Int32, {1}, {7})));
    EXPECT_EQ(inputs.warnings.size(), 2U);
    EXPECT_TRUE(contains(refusal({.files = {npz({{"n", i64({5000000000})}})}}), "cannot hold its element 5000000000"));
}

TEST_F(Inputs, AWrongShapeOrInconsistentDimensionIsRefused) {
    add("x", {"batch", "3"});
    add("y", {"batch"});
    EXPECT_TRUE(contains(refusal({.shapes = {"x:[2,4]"}}),
                         "input 'x' has shape [2, 4] in --input-shapes, but the model needs [batch, 3]"));
    EXPECT_TRUE(contains(refusal({.files = {npz({{"x", iota({2, 3})}, {"y", iota({5})}})}}),
                         "dimension 'batch' is 5 on axis 0 of input 'y'"));
    EXPECT_TRUE(contains(refusal({.shapes = {"y:[2]"}, .dims = {"batch=4"}}), "but 4 in --dim"));
}

TEST_F(Inputs, MalformedFlagsSayHowToWriteThem) {
    add("x", {"batch"});
    EXPECT_TRUE(contains(refusal({.dims = {"bacth=2"}}), "the named dimensions are batch"));
    EXPECT_TRUE(contains(refusal({.dims = {"batch=-1"}}), "--dim batch=4"));
    EXPECT_TRUE(contains(refusal({.shapes = {"x:1,2"}}), "x:[1,3,224,224]"));
    EXPECT_TRUE(contains(refusal({.shapes = {"z:[1]"}}), "the model's input is x"));
    EXPECT_TRUE(contains(refusal({.valueRanges = {"[2,1]"}}), "the lower end first"));
}

TEST_F(Inputs, UnsetDimensionsGetSmallDistinctSizes) {
    add("x", {"batch", "sequence", "?"});
    add("y", {"batch", "sequence+past"});
    const PreparedInputs inputs = prepare();
    EXPECT_EQ(inputs.notes, std::vector<std::string>{"chose batch=2, sequence=5, x[2]=7, past=9"});
    EXPECT_EQ(inputs.feeds[1].second.tensor.shape(), (Shape{2, 14}));
    EXPECT_EQ(fed({.shapes = {"y:[4,10]"}, .dims = {"past=7"}}).shape(), (Shape{4, 3, 5}));
}

TEST_F(Inputs, DimensionsThatAnOpJoinsGetOneSize) {
    apply("MatMul", {add("a", {"3", "?"}), add("b", {"?", "4"})});
    EXPECT_EQ(fed({}, 0).shape()[1], fed({}, 1).shape()[0]);
}

TEST_F(Inputs, TheSeedAndRangesDecideTheElements) {
    add("x:0", {"100"});
    add("n", {"100"}, ElementType::Int64);
    EXPECT_TRUE(same(fed({.seed = 3}), fed({.seed = 3})));
    EXPECT_FALSE(same(fed({.seed = 3}), fed({.seed = 4})));
    const InputOptions ranged{.valueRanges = {"[7,8]", "x:0:[-3,-2.5]"}};
    for (const double x : fed(ranged, 0).toDoubles()) EXPECT_TRUE(x >= -3 && x <= -2.5) << x;
    const Ints whole = fed(ranged, 1).toInts();
    EXPECT_EQ(*std::min_element(whole.begin(), whole.end()), 7);
    EXPECT_EQ(*std::max_element(whole.begin(), whole.end()), 8);
}

TEST_F(Inputs, IndicesSpanTheSmallestTableThatTheyReach) {
    const ValueId ids = add("ids", {"500"}, ElementType::Int64);
    apply("Gather", {graph.addWeight(Graph::kMain, "large", iota({50, 2})), ids});
    apply("Gather", {graph.addWeight(Graph::kMain, "small", iota({2, 9})), apply("Identity", {ids})}, {{"axis", -1}});
    const Ints drawn = fed().toInts();
    EXPECT_EQ(*std::min_element(drawn.begin(), drawn.end()), 0);
    EXPECT_EQ(*std::max_element(drawn.begin(), drawn.end()), 8);
}

TEST_F(Inputs, MasksPadTheEndsOfRowsAndPositionsCount) {
    add("attention_mask", {"2", "3"}, ElementType::Int64);
    add("position_ids", {"2", "3"}, ElementType::Int64);
    EXPECT_EQ(fed({}, 0).toInts(), (Ints{1, 1, 1, 1, 1, 0}));
    EXPECT_EQ(fed({}, 1).toInts(), (Ints{0, 1, 2, 0, 1, 2}));
}

TEST_F(Inputs, ADefaultIsKeptUnlessAFileOverridesIt) {
    graph[add("scale", {"1"})].weight = f32({1}, {2});
    EXPECT_TRUE(prepare().feeds.empty());
    EXPECT_TRUE(same(fed({.files = {npz({{"scale", f32({1}, {3})}})}}), f32({1}, {3})));
}

TEST_F(Inputs, ATraceGivesItsOwnUnlessAnOptionAsksForOthers) {
    const ValueId x = add("x", {"n"});
    trace = std::make_shared<Trace>(
        Trace{.values = {{.value = x, .producer = Producer::Input, .shape = {2}, .data = f32({2}, {8, 9})}}});
    EXPECT_TRUE(same(fed(), f32({2}, {8, 9})));
    EXPECT_EQ(prepare({.dims = {"n=3"}}).generated, std::vector{x});
}

TEST(CorpusInputs, ModelsWithDynamicDimensionsRunWithNoFlags) {
    SKIP_WITHOUT_CORPUS();
    const Model model = openModel(corpusPath("models/bert-dynamic/model.onnx"));
    const PreparedInputs inputs = prepareInputs(model, {});
    EXPECT_EQ(inputs.notes, std::vector<std::string>{"chose batch=2, sequence=5"});
    const Statistics output = computeStatistics(evaluateGraph(*model.graph, inputs.feeds).at(0).tensor);
    EXPECT_EQ(output.nans, 0U);
    EXPECT_GT(output.deviation, 0);
}

}  // namespace
}  // namespace opscope::test
