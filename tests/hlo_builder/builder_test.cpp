#include <cstdlib>

#include <opscope/analysis/diff/diff.h>
#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/builder/hlo_builder.h>
#include <opscope/eval/inference.h>
#include <opscope/eval/interpreter.h>
#include <opscope/formats/stablehlo/hlo_export.h>
#include <opscope/formats/stablehlo/hlo_import.h>
#include <opscope/ir/describe.h>
#include <opscope/trace/trace_file.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::hlo {
namespace {

using enum PrimitiveType;
using test::contains;
using test::errorOf;
using test::f32;
using test::same;

struct Adder {
    HloBuilder& b;
    ValueId operator()(ValueId x, ValueId y) const { return b.add(x, y); }
};

class Hlo : public ::testing::Test {
protected:
    ValueId floats(const Shape& shape) { return b.parameter({F32, shape}); }
    ValueId counting(const Shape& shape) { return b.constant(test::iota(shape)); }
    Shape shapeOf(ValueId value) const { return b.type(value).shape(); }

    Tensor run(ValueId value) {
        b.output(value);
        return evaluateGraph(*b.graph(), {}).back().tensor;
    }

    /// The ops' own inference must agree with the types that the builder wrote.
    void expectInferenceAgrees() const {
        const opscope::GraphTypes types = inferTypes(*b.graph());
        for (const Diagnostic& why : types.errors) ADD_FAILURE() << toString(why);
        for (const Diagnostic& why : types.warnings) ADD_FAILURE() << toString(why);
    }

    HloBuilder b;
    Adder sum{b};
    ValueId zero = b.scalar(F32, 0);
};

TEST_F(Hlo, AProgramHasTheFormOfOneThatWasRead) {
    const ValueId x = floats({2, 3});
    const ValueId y = b.reduce(x, zero, {1}, sum);
    b.output(y);
    b.output(x);
    const Graph graph = *b.graph();
    const Node& node = graph[graph[y].producer];
    EXPECT_EQ(graph.info.format, "stablehlo");
    EXPECT_EQ(graph[x].name, "arg0");
    EXPECT_EQ(graph[y].name, "result0");
    EXPECT_EQ(graph.main().outputs, (Values{y, x}));
    EXPECT_EQ(node.domain + "." + node.op, "stablehlo.reduce");
    EXPECT_EQ(node.version, 1);
    EXPECT_EQ(toString(graph[y].declared), "float32[2]");
    EXPECT_EQ(node.attributes.find("result_types")->asList().at(0).asType(), graph[y].declared);
    EXPECT_EQ(graph[node.attributes.find("body")->asBlock()].nodes.size(), 1);
}

TEST_F(Hlo, ElementwiseAndShapeOpsWorkOutTheirTypes) {
    const ValueId x = floats({2, 3, 7});
    EXPECT_EQ(b.type(b.compare(Comparison::LT, x, x)), Type(PRED, {2, 3, 7}));
    EXPECT_EQ(b.type(b.convert(x, BF16)), Type(BF16, {2, 3, 7}));
    EXPECT_EQ(shapeOf(b.transpose(x, {2, 0, 1})), (Shape{7, 2, 3}));
    EXPECT_EQ(shapeOf(b.concatenate({x, floats({2, 5, 7})}, 1)), (Shape{2, 8, 7}));
    EXPECT_EQ(shapeOf(b.slice(x, {0, 1, 0}, {2, 1, 7}, {1, 1, 3})), (Shape{2, 0, 3}));
    EXPECT_EQ(shapeOf(b.pad(x, zero, {1, 0, -2}, {0, 2, 0}, {0, 2, 0})), (Shape{3, 9, 5}));
    EXPECT_EQ(shapeOf(b.tanh(floats({kDynamic, 2}))), (Shape{kDynamic, 2}));
    expectInferenceAgrees();
}

TEST_F(Hlo, RecordsArithmeticOnComplexNumbers) {
    EXPECT_EQ(b.type(b.abs(b.add(b.parameter(C128), b.scalar(C128, 1)))), Type(F64));
}

TEST_F(Hlo, WindowsAndProductsWorkOutTheirTypes) {
    // Height: (9 + 1 + 2 - 5) / 2 + 1. Width: 2 * 7 + 1 - 2 + 1.
    const Convolution nchw{.dimensions = {0, 1, {2, 3}, 1, 0, {2, 3}, 3, 0, {1, 2}},
                           .window = {{2, 1}, {1, 2, 0, 0}, {1, 2}, {2, 1}},
                           .featureGroups = 2};
    EXPECT_EQ(shapeOf(b.convolution(floats({5, 4, 9, 8}), floats({6, 2, 3, 2}), nchw)), (Shape{6, 4, 14, 5}));
    EXPECT_EQ(shapeOf(b.convolution(floats({4, 2, 5, 1}), floats({3, 3, 1, 2}), {.batchGroups = 2})),
              (Shape{2, 0, 3, 2}));
    EXPECT_EQ(shapeOf(b.dotGeneral(floats({3, 2, 4}), floats({4, 5, 2}), {{1}, {2}, {2}, {0}})), (Shape{2, 3, 5}));
    EXPECT_EQ(shapeOf(b.gather(floats({11, 8}), b.parameter({S32, {2, 5}}), {{1}, {0}, {}, {}, {0}, 2}, {1, 6})),
              (Shape{2, 6, 5}));
    expectInferenceAgrees();
}

TEST_F(Hlo, AGenericOpTakesItsDialectFromItsName) {
    const ValueId x = floats({2});
    const Values pair = b.op("acme.split", {x}, {Type(F32), Type(S8, {4})}, {{"bias", floatAttr(0.5)}});
    EXPECT_EQ(b.type(pair.at(1)), Type(S8, {4}));
    const ValueId y = b.op("mhlo.negate", {x}, {b.type(x)}).at(0);
    const Graph graph = *b.graph();
    EXPECT_EQ(graph[graph[pair[0]].producer].domain, "acme");
    EXPECT_EQ(graph[graph[y].producer].domain, "stablehlo");
    EXPECT_EQ(graph[graph[y].producer].op, "negate");
}

TEST_F(Hlo, NodesLeadToTheirLinesAndScopes) {
    ValueId y;
    {
        const OpenScope scope = b.scope("layer");
        y = b.negate(zero, "flip");
    }
    const std::uint32_t line = __LINE__ - 2;
    EXPECT_EQ(b.name(y), "layer/flip:0");
    EXPECT_EQ(b.name(b.negate(y)), "negate:0");
    const Graph graph = *b.graph();
    EXPECT_EQ(sourceOf(graph, graph[y].producer).line, line);
    EXPECT_TRUE(contains(sourceOf(graph, graph[y].producer).file, "builder_test.cpp"));
}

TEST_F(Hlo, ABadCallNamesItsLineAndAddsNoOp) {
    const ValueId x = floats({2, 3});
    const ValueId flags = b.parameter({PRED, {2, 3}});
    const auto check = [&](const char* cause, FunctionRef<void()> call, CallSite site = CallSite::here()) {
        const Diagnostic why = errorOf(call);
        EXPECT_TRUE(contains(why.cause, cause));
        EXPECT_TRUE(contains(why.place, "builder_test.cpp:" + std::to_string(site.line)));
    };
    check("shapes differ: [2, 3] and []", [&] { b.add(x, zero); });
    check("element types differ", [&] { b.add(x, flags); });
    check("does not take bool", [&] { b.sqrt(flags); });
    check("operand 1 is missing", [&] { b.add(x, {}); });
    check("not made by this builder", [&] { b.negate(ValueId(999)); });
    check("OPAQUE_TYPE", [&] { b.parameter(OPAQUE_TYPE); });
    check("whole type", [&] { b.convert(x, TOKEN); });
    check("number of elements", [&] { b.reshape(x, {5}); });
    check("does not broadcast", [&] { b.broadcastInDim(x, {3, 2}, {0, 1}); });
    check("distinct axes", [&] { b.transpose(x, {0, 0}); });
    check("does not fit", [&] { b.slice(x, {0, 0}, {2, 4}); });
    check("contracted sizes differ", [&] { b.dotGeneral(x, x, {{}, {}, {1}, {0}}); });
    check("dimension numbers: 4 given, 2 needed", [&] { b.convolution(x, x); });
    check("does not take float32", [&] { b.gather(x, x, {}, {1, 1}); });
    check("the initial value must be float32[]", [&] { b.reduce(x, x, {0}, sum); });
    check("the region's result 0", [&] { b.reduce(x, zero, {0}, [&](ValueId, ValueId) { return x; }); });
    check("inside a region", [&] { b.region({}, [&](const Values&) { return Values{b.parameter(F32)}; }); });
    check("int8", [&] { b.op("negate", {x}, {Type(S8)}); });
    check("has no member 0", [&] { b.getTupleElement(x, 0); });
    check("each replica", [&] { b.allReduce(x, {{0, 0}}, {}, sum); });
    check("names no format", [&] { b.save("program.onnx"); });
    EXPECT_EQ(b.graph()->main().nodes.size(), 1);
}

TEST_F(Hlo, ItWritesSignlessTypesAndTheChannel) {
    b.output(b.select(b.parameter(PRED), b.parameter({S32, {2}}), b.parameter({S32, {2}})));
    b.output(b.parameter(U8));
    b.output(b.allReduce(zero, {{0}}, ChannelHandle{5}, sum));
    const std::string text = stablehloText(*b.graph());
    for (const char* part : {"tensor<i1>", "tensor<2xi32>", "tensor<ui8>", "channel_handle<handle = 5, type = 1>"}) {
        EXPECT_TRUE(contains(text, part));
    }
}

TEST_F(Hlo, ReadingItsTextGivesTheSameGraph) {
    const ValueId image = b.convolution(floats({1, 4, 4, 1}), counting({2, 2, 1, 3}), {.reversal = {true, false}});
    const ValueId pooled = b.reduceWindow(image, zero, {1, 2, 2, 1}, {.padding = {0, 0, 1, 0, 0, 1, 0, 0}}, sum);
    const auto pairwise = [&](const Values& v) { return Values{b.add(v[0], v[2]), b.maximum(v[1], v[3])}; };
    const Values totals = b.reduce({pooled, pooled}, {zero, zero}, {0, 1, 2, 3}, pairwise);
    const auto less = [&](const Values& v) { return Values{b.compare(Comparison::LT, v[0], v[1])}; };
    b.output(b.op("sort", {image}, {b.type(image)}, {{"dimension", 1}, {"comparator", b.region({F32, F32}, less)}})[0]);
    b.output(b.allReduce(b.getTupleElement(b.tuple({totals[1], b.afterAll()}), 0), {{0}}, ChannelHandle{2}, sum));
    const Graph graph = *b.graph();
    const GraphDiff diff = diffGraphs(graph, importStablehlo(stablehloText(graph)).graph);
    EXPECT_TRUE(diff.same());
    for (const ChangedNode& node : diff.changed)
        ADD_FAILURE() << graph[node.a].op << ": " << node.changes.at(0).subject;
}

TEST_F(Hlo, ASavedRecordingKeepsItsRegions) {
    b.output(b.reduce(counting({4}), zero, {0}, sum));
    const TemporaryFolder folder;
    b.save(folder.file("sum.opscope"));
    EXPECT_TRUE(same(evaluateGraph(*readTrace(folder.file("sum.opscope")).graph, {}).at(0).tensor, f32({}, {6})));
}

TEST_F(Hlo, RunsElementwiseAndShapeOps) {
    const ValueId x = counting({2, 3});
    const ValueId two = b.broadcastInDim(b.scalar(F32, 2), {2, 3});
    const ValueId y = b.select(b.compare(Comparison::LT, x, two), b.negate(x), b.multiply(x, two));
    EXPECT_TRUE(same(run(b.reverse(b.transpose(y, {1, 0}), {1})), f32({3, 2}, {6, 0, 8, -1, 10, 4})));
    const Values at{b.scalar(S32, 1), b.scalar(S32, 1)};
    const ValueId part = b.negate(b.dynamicSlice(x, at, {1, 2}));
    EXPECT_TRUE(same(run(b.dynamicUpdateSlice(x, part, at)), f32({2, 3}, {0, 1, 2, 3, -4, -5})));
    EXPECT_TRUE(same(run(b.clamp(zero, b.iota({F32, {3}}, 0), b.scalar(F32, 1))), f32({3}, {0, 1, 1})));
}

TEST_F(Hlo, RunsWindowsAndProducts) {
    const ValueId kernel = b.constant({{F32, {1, 2, 1, 1}}, {10, 1}});
    const ValueId y = b.convolution(counting({1, 1, 3, 1}), kernel, {.window = {.padding = {0, 0, 0, 1}}});
    EXPECT_TRUE(same(run(y), f32({1, 1, 3, 1}, {1, 12, 20})));
    EXPECT_TRUE(same(run(b.dotGeneral(counting({2, 3}), counting({3}), {{}, {}, {1}, {0}})), f32({2}, {5, 14})));
    EXPECT_TRUE(same(run(b.reduceWindow(counting({5}), zero, {2}, {{2}, {1, 0}}, sum)), f32({3}, {0, 3, 7})));
}

TEST_F(Hlo, RunsALoopThatReadsAValueFromAround) {
    const ValueId three = b.scalar(F32, 3);
    const auto below = [&](const Values& now) { return b.compare(Comparison::LT, now[0], b.scalar(F32, 10)); };
    const auto step = [&](const Values& now) { return Values{b.add(now[0], three), three}; };
    const Values end = b.whileLoop({zero, zero}, below, step);
    EXPECT_TRUE(same(run(end[0]), f32({}, {12})));
    EXPECT_TRUE(same(run(end[1]), f32({}, {3})));
}

TEST_F(Hlo, RunsTuplesTokensAndACollective) {
    const ValueId both = b.tuple({b.afterAll({b.afterAll()}), counting({2})});
    EXPECT_EQ(b.type(both), Type::tuple({Type::token(), Type(F32, {2})}));
    EXPECT_TRUE(same(run(b.allReduce(b.getTupleElement(both, 1), {{0}}, ChannelHandle{1}, sum)), f32({2}, {0, 1})));
}

TEST(HloExample, WritesAProgramThatRunsAndLeadsToItsSource) {
    const TemporaryFolder folder;
    for (const char* name : {"net.mlir", "net.opscope"}) {
        const std::string program = shellWord(test::buildPath("bin/opscope-example-hlo"));
        ASSERT_EQ(std::system((program + " " + shellWord(folder.file(name))).c_str()), 0);
    }
    EXPECT_TRUE(contains(readFile(folder.file("net.mlir")), "\"resources/examples/record_hlo.cpp\":"));
    const Graph graph = *readTrace(folder.file("net.opscope")).graph;
    EXPECT_TRUE(inferTypes(graph).errors.empty());
    EXPECT_EQ(sourceOf(graph, findNode(graph, "features/conv")).function, "features");

    // On ones, the windows cover 2 + 3 + 3 + 3 rows and as many columns, of 2 channels: each feature is 242.
    // The weights' columns sum to 0, 3, 0 and 0.25.
    const Feeds ones{{graph.main().inputs.at(0), Tensor::filled(ElementType::Float32, {2, 8, 8, 2}, 1)},
                     {graph.main().inputs.at(1), Tensor::filled(ElementType::Float32, {3, 3, 2, 3}, 1)}};
    EXPECT_TRUE(same(evaluateGraph(graph, ones).at(0).tensor, f32({2, 4}, {0, 786.5, 0, 60.5, 0, 786.5, 0, 60.5})));
}

}  // namespace
}  // namespace opscope::hlo
