#include <cmath>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <opscope/formats/stablehlo/hlo_import.h>
#include <opscope/ir/describe.h>
#include <opscope/load/model.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
        text.replace(at, from.size(), to);
    return text;
}

/// In these tests $M is a matrix, $F a float and $I an integer.
std::string expand(const std::string& text) {
    return replaced(replaced(replaced(text, "$M", "tensor<2x2xf32>"), "$F", "tensor<f32>"), "$I", "tensor<i32>");
}

std::string program(const std::string& body) {
    return expand("func.func @main(%m: $M, %f: $F, %i: $I) {\n" + body + "\nreturn\n}\n");
}

Graph read(const std::string& body) {
    return importStablehlo(program(body)).graph;
}

Diagnostic refusal(const std::string& text) {
    return errorOf([&] { importStablehlo(text); });
}

std::string outline(const Graph& graph) {
    std::string text;
    for (const Node& node : graph.nodes) {
        text += node.name + " " + qualifiedOp(node);
        for (const ValueId input : node.inputs) text += " " + graph[input].name;
        for (const auto& [name, value] : node.attributes) text += " " + name + "=" + toString(value);
        for (const ValueId output : node.outputs) text += " -> " + toString(graph[output].declared);
        text += "\n";
    }
    for (const Block& block : graph.blocks) {
        for (const ValueId input : block.inputs) text += toString(graph[input].declared) + " ";
        for (const ValueId output : block.outputs) text += graph[output].name + " ";
    }
    return text;
}

Tensor constant(const std::string& value) {
    return read("%c = stablehlo.constant " + value).nodes.at(0).attributes.find("value")->asTensor().load();
}

const std::string kSample = expand(R"mlir(#a = loc("modèle.py":3:4 to :9)
module @jit_f attributes {mhlo.num_replicas = 1 : i32} {
  func.func public @main(%x: $M loc("x")) -> ($M {jax.result_info = "result"}) {
    %0 = call @"größe"(%x) : ($M) -> $M loc(#first)
    %1 = call @"größe"(%0) : ($M) -> $M loc("jit(f)/\E5\B1\A4/jit(g)"("f"("modèle.py":7:1 to 8:2)))
    %c = stablehlo.constant dense<[[1.0, 2.0], [3.0, 0x7F800000]]> : $M loc(unknown)
    %2 = stablehlo.add %1, %c {note = {a = [1, 2]}} : $M loc(fused[unknown, #deep])
    %3 = "stablehlo.negate"(%2) : ($M) -> $M
    return %3 : $M
  }
  func.func private @"größe"(%x: $M) -> $M {
    %0 = stablehlo.abs %x : $M loc("abs")
    return %0 : $M
  }
}
#first = loc("jit(f)/one/jit(g)"(#f))
#f = loc("f"(#a))
#deep = loc("jit(f)/two/add"(callsite("add"("/env/site-packages/jax/ops.py":90:1) at #f)))
)mlir");

TEST(HloReader, PrettyAndGenericFormsGiveTheSameGraph) {
    const std::pair<const char*, const char*> forms[] = {
        {"stablehlo.compare LT, %i, %i, SIGNED : ($I, $I) -> tensor<i1>",
         R"("mhlo.compare"(%i, %i) {comparison_direction = #mhlo<comparison_direction LT>, compare_type = #mhlo<comparison_type SIGNED>} : ($I, $I) -> tensor<i1>)"},
        {"stablehlo.transpose %m, dims = [1, 0] : ($M) -> $M",
         R"("mhlo.transpose"(%m) {permutation = dense<[1, 0]> : tensor<2xi64>} : ($M) -> $M)"},
        {"stablehlo.slice %m [0:2, 0:2:1] : ($M) -> $M",
         R"("stablehlo.slice"(%m) <{limit_indices = array<i64: 2, 2>, start_indices = array<i64: 0, 0>, strides = array<i64: 1, 1>}> : ($M) -> $M)"},
        {"stablehlo.pad %m, %f, low = [-1, 0], high = [1, 0], interior = [0, 0] : ($M, $F) -> $M",
         R"("stablehlo.pad"(%m, %f) <{edge_padding_low = array<i64: -1, 0>, edge_padding_high = array<i64: 1, 0>, interior_padding = array<i64: 0, 0>}> : ($M, $F) -> $M)"},
        {"stablehlo.iota dim = 1 : $M", R"("stablehlo.iota"() <{iota_dimension = 1 : i64}> : () -> $M)"},
        {"stablehlo.reduce_precision %f, format = e5m10 : $F",
         R"("stablehlo.reduce_precision"(%f) <{exponent_bits = 5 : i32, mantissa_bits = 10 : i32}> : ($F) -> $F)"},
        {"stablehlo.dot_general %m, %m, batching_dims = [] x [], contracting_dims = [1] x [0], precision = [HIGH, "
         "DEFAULT] : ($M, $M) -> $M",
         R"("stablehlo.dot_general"(%m, %m) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>,
            precision_config = [#stablehlo<precision HIGH>, #stablehlo<precision DEFAULT>]}> : ($M, $M) -> $M)"},
        {"stablehlo.convolution(%m, %m) dim_numbers = [b, 0, f]x[0, i, o]->[f, b, 0],\n window = {stride = [2], pad = "
         "[[0, 1]], reverse = [true]} : ($M, $M) -> $M",
         R"("stablehlo.convolution"(%m, %m) <{dimension_numbers = #stablehlo.conv<raw input_batch_dimension = 0, input_feature_dimension = 2,
            input_spatial_dimensions = [1], kernel_input_feature_dimension = 1, kernel_output_feature_dimension = 2,
            kernel_spatial_dimensions = [0], output_batch_dimension = 1, output_feature_dimension = 0, output_spatial_dimensions = [2]>,
            window_strides = array<i64: 2>, padding = dense<[[0, 1]]> : tensor<1x2xi64>, window_reversal = array<i1: true>}> : ($M, $M) -> $M)"},
        {"stablehlo.tuple %f, %i : tuple<$F, $I>\n%1 = stablehlo.get_tuple_element %0[1] : (tuple<$F, $I>) -> $I",
         R"("stablehlo.tuple"(%f, %i) : ($F, $I) -> tuple<$F, $I> %1 = "stablehlo.get_tuple_element"(%0) {index = 1 : i32} : (tuple<$F, $I>) -> $I)"},
        {"stablehlo.create_token : !stablehlo.token", R"("mhlo.create_token"() : () -> !mhlo.token)"},
        {"chlo.erf %f : $F -> $F\n%v, %k = chlo.top_k(%m, k = 2) : $M -> ($M, tensor<2x2xi32>)",
         R"("chlo.erf"(%f) : ($F) -> $F %1:2 = "chlo.top_k"(%m) <{k = 2 : i64}> : ($M) -> ($M, tensor<2x2xi32>))"},
        {"stablehlo.reduce(%m init: %f) applies stablehlo.add across dimensions = [0, 1] : ($M, $F) -> $F",
         R"("stablehlo.reduce"(%m, %f) <{dimensions = array<i64: 0, 1>}> ({ ^bb0(%a: $F, %b: $F):
            %s = stablehlo.add %a, %b : $F stablehlo.return %s : $F }) : ($M, $F) -> $F)"},
        {"stablehlo.abs %f : $F\n%1:2 = stablehlo.reduce(%f init: %0), (%i init: %i) across dimensions = [] : ($F, $I, "
         "$F, $I) -> ($F, $I)\n"
         "reducer(%a: $F, %b: $F) (%c: $I, %d: $I) { stablehlo.return %b, %c : $F, $I }",
         R"(stablehlo.abs %f : $F %1:2 = "stablehlo.reduce"(%f, %i, %0, %i) <{dimensions = array<i64>}> ({ ^bb0(%a: $F, %c: $I, %b: $F, %d: $I):
            stablehlo.return %b, %c : $F, $I }) : ($F, $I, $F, $I) -> ($F, $I))"},
        {"stablehlo.while(%a = %i) : $I cond { stablehlo.return %a : $I } do { stablehlo.return %i : $I }",
         R"("stablehlo.while"(%i) ({ ^bb0(%a: $I): "stablehlo.return"(%a) : ($I) -> () }, { ^bb0(%a: $I): stablehlo.return %i : $I }) : ($I) -> $I)"}};
    for (const auto& [pretty, generic] : forms) {
        EXPECT_EQ(outline(read(std::string("%0 = ") + pretty)), outline(read(std::string("%0 = ") + generic)));
    }
}

TEST(HloReader, ReadsEveryFormOfConstant) {
    EXPECT_EQ(constant(R"(dense<"0x0000803F00000040"> : tensor<2xf32>)").toDoubles(), (Floats{1, 2}));
    EXPECT_EQ(constant(R"(dense<"0x003C"> : tensor<2xf16>)").toDoubles(), (Floats{1, 1}));
    EXPECT_EQ(constant("dense<[1.5, 0xFF80]> : tensor<2xbf16>").toDoubles(), (Floats{1.5, -INFINITY}));
    EXPECT_EQ(constant("dense<0x38> : tensor<f8E4M3FN>").get(0), 1);
    EXPECT_EQ(constant("dense<-3> : tensor<0x3xi8>").shape(), (Shape{0, 3}));
    EXPECT_EQ(constant("dense<> : tensor<0xf32>").size(), 0U);
    EXPECT_EQ(constant("dense<[true, false]> : tensor<2xi1>").toInts(), (Ints{1, 0}));
    EXPECT_EQ(constant(R"(dense<"0x010001"> : tensor<3xi1>)").toInts(), (Ints{1, 0, 1}));
    EXPECT_EQ(constant(R"(dense<"0x06"> : tensor<3xi1>)").toInts(), (Ints{0, 1, 1}));
    EXPECT_EQ(constant(R"(dense<"0x0907"> : tensor<2xi4>)").toInts(), (Ints{-7, 7}));
    EXPECT_EQ(constant("dense<18446744073709551615> : tensor<ui64>").as<std::uint64_t>()[0], UINT64_MAX);
    const Tensor complex = constant("dense<(1.0,-2.5e+00)> : tensor<2xcomplex<f32>>");
    EXPECT_EQ(complex.as<float>().data()[3], -2.5F);
}

TEST(HloReader, ElidedConstantsOpenAndResourcesAreRead) {
    const ImportedGraph imported =
        importStablehlo(program(R"(%0 = stablehlo.constant dense_resource<__elided__> : $M
        %1 = stablehlo.constant dense<...> : $M
        %2 = stablehlo.constant dense_resource<w> : $F
        %3 = stablehlo.constant dense<0.0> : tensor<1000000x1000000xf32>)") +
                        R"({-# dialect_resources: { builtin: { w: "0x0400000000000040" } } #-})");
    const auto value = [&](std::size_t i) { return imported.graph.nodes.at(i).attributes.find("value")->asTensor(); };
    EXPECT_TRUE(value(0).whyUnavailable());
    EXPECT_TRUE(value(1).whyUnavailable());
    EXPECT_EQ(value(2).load().get(0), 2);
    ASSERT_EQ(imported.warnings.size(), 1U);
    EXPECT_EQ(imported.warnings[0].cause, "the file does not give the values of 2 constants, so it cannot be run");
}

TEST(HloReader, UnknownOpsKeepTheirOperandsRegionsAndTypes) {
    const Graph graph = read(R"(%0 = acme.blend fast %m, %f[%i] {gain = #acme.gain<3 dB>} : ($M, $F) -> $M
        %1 = sdy.manual_computation(%0) in_shardings=[<@mesh, [{"a"}, {}]>] manual_axes={"a"} (%x: $M) {
          sdy.return %x : $M
        } : ($M) -> $M
        %2 = sdy.sharding_constraint %1 <@mesh, [{"a"}, {}]> : $M)");
    ASSERT_EQ(graph.nodes.size(), 3U);
    EXPECT_EQ(qualifiedOp(graph.nodes[0]), "acme::blend");
    EXPECT_EQ(graph.nodes[0].inputs.size(), 3U);
    EXPECT_EQ(graph.nodes[0].attributes.find("gain")->asDictionary().find("mlir")->asString(), "#acme.gain<3 dB>");
    EXPECT_EQ(toString(graph[graph.nodes[1].outputs.at(0)].declared), "float32[2, 2]");
    EXPECT_EQ(graph[graph.nodes[1].attributes.find("region0")->asBlock()].inputs.size(), 1U);
    EXPECT_EQ(graph.nodes[2].attributes.find("call_target_name")->asString(), "Sharding");
}

TEST(HloReader, EachCallSiteHasItsOwnScopeAndLine) {
    const Graph graph = importStablehlo(kSample).graph;
    const auto source = [&](std::string_view name) { return toString(sourceOf(graph, findNode(graph, name))); };
    EXPECT_EQ(graph.functions.size(), 2U);
    EXPECT_EQ(source("one/größe/abs"), "modèle.py:3 in f");
    EXPECT_EQ(source("層/größe/abs"), "modèle.py:7 in f");
    EXPECT_EQ(source("two/add"), "modèle.py:3 in f");
    EXPECT_EQ(graph.provenance.stack(originOf(graph, findNode(graph, "two/add")).stack).size(), 2U);
    EXPECT_TRUE(originOf(graph, findNode(graph, "constant")).inferred);
    EXPECT_EQ(source("negate"), "module.mlir:8 in main");
}

TEST(HloReader, AHoistedConstantLeadsToItsReader) {
    const std::string hoisted = R"mlir(loc("jit(f)"("<module>"("modèle.py":99:1))))mlir";
    const Graph graph = importStablehlo(replaced(kSample, "loc(unknown)", hoisted)).graph;
    EXPECT_EQ(sourceOf(graph, findNode(graph, "constant")).line, 3U);
}

TEST(HloReader, EveryOutputHasItsOwnName) {
    const Graph graph = importStablehlo(expand("func.func @main(%x: $F) -> ($F, $F, $F) { %0 = stablehlo.abs %x : $F "
                                               "return %0, %x, %0 : $F, $F, $F }"))
                            .graph;
    for (std::size_t i = 0; i < 3; ++i) EXPECT_EQ(graph[graph.main().outputs.at(i)].name, fmt::format("result{}", i));
    EXPECT_EQ(graph[graph.main().inputs.at(0)].name, "arg0");
}

TEST(HloReader, TheWayAFileWasSavedDoesNotMatter) {
    const TemporaryFolder folder;
    const std::string expected = outline(importStablehlo(kSample).graph);
    for (const std::string& text : {kSample, replaced(kSample, "\n", "\r\n"), "\xef\xbb\xbf" + kSample,
                                    replaced(kSample, " ", "\t"), "// é\n" + replaced(kSample, "\n", " // \"{ é\n")}) {
        writeFile(folder.file("model.txt"), text);
        EXPECT_EQ(outline(*openModel(folder.file("model.txt")).graph), expected);
    }
}

TEST(HloReader, ErrorsGiveCauseLineAndColumn) {
    const auto error = [](const std::string& body) {
        const Diagnostic why = refusal(program(body));
        return why.place + " " + why.cause;
    };
    EXPECT_EQ(error("%0 = stablehlo.add %f %f : $F"), "module.mlir:2:23 expected ':', but found '%f'");
    EXPECT_EQ(error("%0 = stablehlo.abs %g : $F"), "module.mlir:2:20 %g is not defined here");
    EXPECT_EQ(error("%0 = stablehlo.abs %f#1 : $F"), "module.mlir:2:20 %f has 1 result, so there is no #1");
    EXPECT_EQ(error("%0 = stablehlo.constant dense<300> : tensor<i8>"),
              "module.mlir:2:31 '300' is not a value of type int8");
    EXPECT_EQ(error("%0 = stablehlo.constant dense<[1]> : tensor<2xi8>"),
              "module.mlir:2:31 this list should have 2 items, as axis 0 of int8[2] has");
    EXPECT_EQ(error("call @main(%m, %f, %i) : ($M, $F, $I) -> ()"), "module.mlir:2:1 function 'main' is recursive");
    EXPECT_NE(refusal("ML\xefR\x0d").remedy.find("stablehlo-translate --deserialize"), std::string::npos);
}

TEST(HloReader, NestingAndCopyingAreBounded) {
    const auto doubling = [](int levels) {
        std::string text = program("call @f0() : () -> ()");
        for (int i = 0; i < levels; ++i) {
            text += fmt::format("func.func @f{0}() {{ call @f{1}() : () -> () call @f{1}() : () -> () return }}\n", i,
                                i + 1);
        }
        return text + fmt::format("func.func @f{}() {{ return }}", levels);
    };
    const ImportedGraph many = importStablehlo(doubling(13));
    EXPECT_LT(many.graph.functions.size(), 4200U);
    EXPECT_EQ(many.warnings.size(), 1U);
    for (const std::string& text : {doubling(50), doubling(100), program("\"a.b\"() {a = " + std::string(100000, '[')),
                                    program("\"a.b\"() : () -> () loc(#l)") + "#l = loc(callsite(#l at #l))"}) {
        EXPECT_NE(refusal(text).cause.find("limit"), std::string::npos);
    }
}

TEST(HloReader, AFileCutInsideItsModuleIsRefused) {
    const std::size_t end = kSample.rfind('}');
    for (std::size_t size = 0; size < kSample.size(); ++size) {
        try {
            EXPECT_EQ(importStablehlo(kSample.substr(0, size)).graph.nodes.size(), 7U);
            EXPECT_GT(size, end);
        } catch (const Error& error) {
            EXPECT_TRUE(error.diagnostic().place.starts_with("module.mlir")) << size;
        }
    }
}

}  // namespace
}  // namespace opscope::test
