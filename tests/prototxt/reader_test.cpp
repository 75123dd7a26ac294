#include <algorithm>

#include <gtest/gtest.h>

#include <opscope/analysis/summary.h>
#include <opscope/base/file.h>
#include <opscope/ir/describe.h>
#include <opscope/load/sized_types.h>

#include "support/paths.h"

namespace opscope {
namespace {

Model opened(const std::string& text) {
    const TemporaryFolder folder;
    writeFile(folder.file("net.prototxt"), text);
    return openModel(folder.file("net.prototxt"));
}

std::string refusal(const std::string& text) {
    try {
        opened(text);
    } catch (const Error& error) {
        return error.what();
    }
    return "it opened";
}

std::string warningsOf(const Model& model) {
    std::string text;
    for (const Diagnostic& warning : model.warnings) text += toString(warning) + "\n";
    return text;
}

ValueId named(const Graph& graph, const std::string& name) {
    for (std::size_t i = 0; i < graph.values.size(); ++i) {
        if (graph.values[i].name == name) return ValueId(i);
    }
    fail("no value is named " + name);
}

std::string typeIn(const Model& model, const std::string& name) {
    return toString(inferTypes(*model.graph)[named(*model.graph, name)]);
}

std::uint64_t parametersOf(const Model& model) {
    return summarise(*model.graph, inferTypes(*model.graph)).parameterCount;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
    return text;
}

std::string dummy(const std::string& dims, const std::string& more = "") {
    return "node { name: 'd' type: 'DummyData' top: 'data' top: 'label' dummy_data_param { shape { dim: [" + dims +
           "] } data_filler { value: 2 } " + more + " } }\n";
}

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

const std::string kCaffe = R"(input: "data"
input_dim: 10 input_dim: 3 input_dim: 8 input_dim: 8
layer { name: "stem/conv" type: "Convolution" bottom: "data" top: "x"
  convolution_param { num_output: 4 kernel_h: 3 kernel_w: 1 pad_h: 1 } }
layer { name: "bn" type: "BatchNorm" bottom: "x" top: "x" }
layer { name: "scale" type: "Scale" bottom: "x" top: "x" scale_param { bias_term: true } }
layer { name: "pool" type: "Pooling" bottom: "x" top: "pool" pooling_param { kernel_size: 3 stride: 2 } }
layer { name: "fc" type: "InnerProduct" bottom: "pool" top: "fc" inner_product_param { num_output: 5 } }
)";

TEST(Prototxt, CaffeRoundsPoolingUpAndCountsNoStatistics) {
    const Model model = opened(kCaffe);
    EXPECT_EQ(warningsOf(model), "");
    EXPECT_EQ(model.graph->info.format, "caffe");
    EXPECT_EQ(typeIn(model, "pool"), "float32[10, 4, 4, 4]");
    EXPECT_EQ(parametersOf(model), (4 * 3 * 3 + 4) + (4 + 4) + (5 * 64 + 5));
}

TEST(Prototxt, InPlaceTopsAreVersionsAndTheLastKeepsTheName) {
    const Model model = opened(kCaffe);
    const Graph& graph = *model.graph;
    EXPECT_EQ(graph.nodes[1].inputs[0], named(graph, "x@stem/conv"));
    EXPECT_EQ(graph.nodes[2].outputs[0], named(graph, "x"));
    EXPECT_EQ(graph.nodes[3].inputs[0], named(graph, "x"));
}

TEST(Prototxt, ProvenanceIsTheLayersLineAndScope) {
    const Model model = opened(kCaffe);
    const Origin origin = originOf(*model.graph, NodeId(0));
    EXPECT_EQ(model.graph->provenance.location(origin.userFrame).line, 3U);
    EXPECT_EQ(model.graph->provenance.scopePath(origin.scope), "stem");
}

TEST(Prototxt, TheBatchIsTheFilesUnlessGiven) {
    const Model model = opened(kCaffe);
    const ValueId scores = named(*model.graph, "fc");
    EXPECT_EQ(toString(sizeTypes(model).types[scores]), "float32[10, 5]");
    EXPECT_EQ(toString(sizeTypes(model, {.dims = {"batch=2"}}).types[scores]), "float32[2, 5]");
    EXPECT_HAS(prepareInputs(model, {}).notes.at(0), "weights are generated");
}

TEST(Prototxt, TheWayOfSavingChangesNothing) {
    const auto outline = [](const std::string& text) {
        const Model model = opened(text);
        std::string lines = warningsOf(model) + typeIn(model, "fc");
        for (const Node& node : model.graph->nodes) {
            const Provenance& provenance = model.graph->provenance;
            lines += "\n" + node.name + std::to_string(provenance.location(provenance.origin(node.debug).stack).line);
            for (const NamedAttribute& attribute : node.attributes) lines += attribute.name + toString(attribute.value);
        }
        return lines + std::to_string((*model.graph)[named(*model.graph, "fc.weight")].weight.hash());
    };
    const std::string plain = outline(kCaffe);
    EXPECT_EQ(outline(replaced(kCaffe, "\n", "\r\n")), plain);
    EXPECT_EQ(outline("\xEF\xBB\xBF" + kCaffe), plain);
    EXPECT_EQ(outline(replaced(kCaffe, " ", "\t")), plain);
    EXPECT_EQ(outline(replaced(kCaffe, "\n", " # größer { \"\n")), plain);
    EXPECT_EQ(outline(replaced(kCaffe, "stem", "入口")), replaced(plain, "stem", "入口"));
}

TEST(Prototxt, WhatTheSchemaLacksIsWarnedOf) {
    const Model model = opened(dummy("2, 3, 4, 4", "\tengine: MKL, data_type: DFP16 pad_h: 1 pad_h: 2") +
                               "node { name: 'n' type: 'Novel' bottom: 'data' top: 'y' novel_param { gain: -2 } }");
    for (const char* part : {"engine 'MKL'", "data_type 'DFP16'", "pad_h' is given twice", "'node.novel_param'"})
        EXPECT_HAS(warningsOf(model), part);
    EXPECT_EQ(inferTypes(*model.graph).unknownOps.size(), 1U);
    EXPECT_EQ(model.graph->nodes[0].attributes.find("novel_param.gain")->asString(), "-2");
}

TEST(Prototxt, BadFilesAreRefusedWithThePlace) {
    EXPECT_HAS(refusal("layer {\n\tname: 'é' type 'ReLU' }"), "line 2, column 17");
    EXPECT_HAS(refusal("layers { type: CONVOLUTION }"), "older format");
    EXPECT_HAS(refusal("name: 'empty'"), "no layers");
    EXPECT_HAS(refusal("layer {" + replaced(std::string(5000, '{'), "{", "a{")), "nested more than");
    EXPECT_HAS(refusal(replaced(kCaffe, "num_output: 4", "num_output: 99999999999")), "num_output cannot be");
    EXPECT_HAS(refusal(replaced(kCaffe, "bottom: \"pool\"", "bottom: \"poool\"")), "did you mean 'pool'");
    EXPECT_HAS(refusal(dummy("2, 3, 4")), "line 1");
    EXPECT_HAS(refusal(dummy("2000000000, 2000000000, 2000000000, 9")), "line 1");
}

TEST(Prototxt, PhasesFilterLayersAndParamNamesShareWeights) {
    const std::string twin =
        "type: 'InnerProduct' bottom: 'fc' param { name: 'w' } "
        "inner_product_param { num_output: 2 bias_term: false } }\n";
    const Model model = opened(kCaffe + "layer { top: 'a' " + twin + "layer { top: 'b' include { phase: TEST } " +
                               twin + "layer { top: 'c' include { phase: TRAIN } " + twin);
    EXPECT_EQ(model.graph->nodes.size(), 7U);
    EXPECT_EQ(parametersOf(model), parametersOf(opened(kCaffe)) + 10);
}

TEST(Prototxt, GxmPoolingRoundsUpOnlyIfItMust) {
    const auto pool = [](const std::string& from, const std::string& to, const std::string& fields) {
        return "node { type: 'Pooling' bottom: '" + from + "' top: '" + to + "' pooling_param { " + fields + " } }\n";
    };
    const std::string first = dummy("1, 1, 112, 112") + pool("data", "p", "kernel_size: 3 stride: 2");
    EXPECT_EQ(typeIn(opened(first), "p"), "float32[1, 1, 55, 55]");
    const Model model = opened(first + pool("p", "q", "kernel_size: 56"));
    EXPECT_EQ(typeIn(model, "p"), "float32[1, 1, 56, 56]");
    EXPECT_HAS(warningsOf(model), "rounds up");
}

TEST(Prototxt, DummyDataFollowsGxmsRules) {
    EXPECT_EQ(typeIn(opened(dummy("7")), "data"), "float32[7, 1, 1, 1]");
    EXPECT_EQ(typeIn(opened(dummy("7, 3", "data_type: INT16")), "data"), "int16[7, 3, 1, 1]");
    EXPECT_EQ(typeIn(opened(dummy("100, 4")), "label"), "int32[4]");
    EXPECT_EQ(typeIn(opened(dummy("100, 2, 3, 5, 5", "pad_h: 3 data_type: BF16")), "data"), "bfloat16[2, 3, 5, 5]");
}

TEST(Prototxt, DataFollowsItsFillerAndLabelsNameAClass) {
    const Model model =
        opened(dummy("64, 3") + "node { type: 'SoftmaxWithLoss' bottom: 'data' bottom: 'label' top: 'p' }");
    const Feeds feeds = prepareInputs(model, {}).feeds;
    EXPECT_EQ(feeds.at(0).second.tensor.toDoubles(), std::vector<double>(192, 2));
    const std::vector<double> labels = feeds.at(1).second.tensor.toDoubles();
    EXPECT_EQ(*std::min_element(labels.begin(), labels.end()), 0);
    EXPECT_EQ(*std::max_element(labels.begin(), labels.end()), 2);
}

TEST(Prototxt, UndeclaredWeightsHaveVarianceTwoOverFanIn) {
    const Model model = opened(replaced(kCaffe, "num_output: 5", "num_output: 500"));
    double squares = 0;
    for (const double weight : (*model.graph)[named(*model.graph, "fc.weight")].weight.load().toDoubles())
        squares += weight * weight;
    EXPECT_NEAR(squares / 500, 2, 0.1);
}

TEST(Prototxt, TheCorpusHasItsKnownShapesAndParameters) {
    SKIP_WITHOUT_CORPUS();
    const struct {
        std::string file, input, scores, type;
        std::uint64_t parameters;
    } networks[] = {
        {"gxm_resnet50_dummy_f32", "float32[56, 3, 224, 224]", "fc1000", "float32[56, 1000, 1, 1]", 25'556'032},
        {"gxm_resnet50_dummy_fcbn_bf16", "bfloat16[56, 3, 224, 224]", "fc1000", "float32[56, 1000, 1, 1]", 25'556'032},
        {"caffe_alexnet_deploy", "float32[10, 3, 227, 227]", "prob", "float32[10, 1000]", 60'965'224},
        {"caffe_googlenet_deploy", "float32[10, 3, 224, 224]", "prob", "float32[10, 1000]", 6'998'552},
        {"caffe_squeezenet_v1_1_deploy", "float32[10, 3, 227, 227]", "prob", "float32[10, 1000, 1, 1]", 1'235'496},
    };
    for (const auto& network : networks) {
        SCOPED_TRACE(network.file);
        const Model model = openModel(test::corpusPath("prototxt/" + network.file + ".prototxt"));
        EXPECT_EQ(warningsOf(model), "");
        EXPECT_TRUE(inferTypes(*model.graph).errors.empty());
        EXPECT_EQ(typeIn(model, "data"), network.input);
        EXPECT_EQ(typeIn(model, network.scores), network.type);
        EXPECT_EQ(parametersOf(model), network.parameters);
    }
}

}  // namespace
}  // namespace opscope
