#include <filesystem>

#include <opscope/formats/onnx/onnx_datum.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/formats/tensor_folder.h>
#include <opscope/load/inputs.h>

#include "formats/onnx_bytes.h"
#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test::wire {
namespace {

using namespace std::string_literals;

Bytes scalar(const std::string& name, float value) {
    return tensor(name, 1, {}, nested(9, floats({value})));
}

class TensorForms : public ::testing::Test {
protected:
    std::string put(const std::string& name, const Bytes& bytes) const {
        writeFile(folder.file(name), bytes);
        return folder.file(name);
    }

    std::string safetensors(const std::string& header, const Bytes& data) const {
        const std::uint64_t length = header.size();
        return put("data", std::string(reinterpret_cast<const char*>(&length), 8) + header + data);
    }

    static std::string refusal(const std::string& path) {
        return toString(errorOf([&] { readTensorFile(path).at(0).tensor.load(); }));
    }

    Feeds feedsFor(const Bytes& graph) const {
        return prepareInputs(openModel(put("model.onnx", model(graph))), {.files = {folder.path()}}).feeds;
    }

    TemporaryFolder folder;
    const Type sequence = Type::sequence(Type::unranked(ElementType::Float32));
};

TEST_F(TensorForms, ATensorProtoHasItsOwnNameOrItsFiles) {
    const NamedTensor read = readTensorFile(put("a.pb", tensor("ids", 7, {2}, nested(7, varints({3, -4}))))).at(0);
    EXPECT_EQ(read.name, "ids");
    EXPECT_TRUE(same(read.tensor.load(), i64({3, -4})));
    EXPECT_EQ(readTensorFile(put("b.pb", scalar("", 1))).at(0).name, "b");
    EXPECT_TRUE(contains(refusal(put("c.pb", scalar("x", 1).substr(0, 7))), "cut short"));
    EXPECT_TRUE(contains(refusal(put("d.pb", model(input("x") + output("x")))), "not an ONNX tensor"));
}

TEST_F(TensorForms, TheDeclaredTypeTellsSequencesFromOptionals) {
    const Bytes pair = number(2, 1) + nested(3, scalar("", 1)) + nested(3, scalar("", 2));
    const Datum read = readOnnxDatum(put("a.pb", pair), sequence);
    ASSERT_EQ(read.items.size(), 2U);
    EXPECT_TRUE(same(read.items[1].tensor, f32({}, {2})));

    const Type optional = Type::optional(sequence);
    const Datum held = readOnnxDatum(put("b.pb", number(2, 3) + nested(5, pair)), optional);
    EXPECT_EQ(toString(typeOf(held)), "optional<sequence<float32[]>>");
    const Datum empty = readOnnxDatum(put("c.pb", ""), optional);
    EXPECT_EQ(empty.kind, TypeKind::Optional);
    EXPECT_TRUE(empty.items.empty());
    EXPECT_EQ(empty.itemElement, ElementType::Float32);

    EXPECT_TRUE(
        contains(errorOf([&] { readOnnxDatum(put("d.pb", scalar("x", 1)), sequence); }).cause, "not an ONNX sequence"));
    EXPECT_TRUE(contains(errorOf([&] { readOnnxDatum(folder.file("a.pb"), optional); }).cause, "not an ONNX optional"));
}

TEST_F(TensorForms, SafetensorsComeInTheOrderOfTheirDataAndLoadLate) {
    const std::string path = safetensors(R"({"__metadata__":{"format":"pt"},
        "a":{"dtype":"F4","shape":[2],"data_offsets":[4,5]},
        "b":{"dtype":"BF16","shape":[1,2],"data_offsets":[0,4]},
        "c":{"dtype":"F8_E4M3","shape":[],"data_offsets":[5,6]}}  )",
                                         "\xc0\x3f\x00\xc0\x72\x7e"s);
    const std::vector<NamedTensor> read = readTensorFile(path);
    ASSERT_EQ(read.size(), 3U);
    EXPECT_EQ(read[0].name, "b");
    EXPECT_TRUE(same(read[0].tensor.load(), tensorOf(ElementType::BFloat16, {1, 2}, {1.5, -2})));
    EXPECT_TRUE(same(read[1].tensor.load(), tensorOf(ElementType::Float4E2M1, {2}, {1, 6})));
    EXPECT_TRUE(same(read[2].tensor.load(), tensorOf(ElementType::Float8E4M3FN, {}, {448})));
    std::filesystem::resize_file(path, 8);
    EXPECT_TRUE(contains(errorOf([&] { read[0].tensor.load(); }).cause, "has changed"));
}

TEST_F(TensorForms, BadSafetensorsAreRefused) {
    const auto refused = [&](const std::string& entry) {
        return refusal(safetensors("{\"w\":{" + entry + "}}", "abcd"));
    };
    EXPECT_TRUE(contains(refused(R"("dtype":"F32","shape":[2],"data_offsets":[0,8])"), "past its end"));
    EXPECT_TRUE(contains(refused(R"("dtype":"F32","shape":[2],"data_offsets":[0,4])"), "not 8 bytes apart"));
    EXPECT_TRUE(contains(refused(R"("dtype":"F32","shape":[-1],"data_offsets":[0,4])"), "not a list of sizes"));
    EXPECT_TRUE(contains(refused(R"("dtype":"Q4","shape":[1],"data_offsets":[0,4])"), "'Q4' is unknown"));
    EXPECT_TRUE(contains(refused(R"("dtype":"F6_E2M3","shape":[4],"data_offsets":[0,3])"), "6-bit"));
    EXPECT_TRUE(contains(refused(R"("dtype":"F32")"), "tensor 'w'"));
    EXPECT_TRUE(contains(refused(R"("dtype)"), "not JSON"));
}

// Polygraphy wrote both files, of two iterations: {"z": [1, 2], "a": 0.5}, then {"z": [3, 4], "a": 1.5}.
// The results have a second runner too.
TEST_F(TensorForms, PolygraphysFilesGiveTheirFirstIterationAndSaySo) {
    for (const std::string kind : {"inputs", "results"}) {
        std::vector<Diagnostic> warnings;
        const auto read = readTensorFile(sourcePath("tests/formats/polygraphy_" + kind + ".json"), &warnings);
        ASSERT_EQ(read.size(), 2U);
        EXPECT_EQ(read[0].name, "z");
        EXPECT_TRUE(same(read[0].tensor.load(), i64({1, 2})));
        EXPECT_TRUE(same(read[1].tensor.load(), f32({}, {0.5})));
        ASSERT_EQ(warnings.size(), kind == "inputs" ? 1U : 2U);
        EXPECT_TRUE(contains(warnings.back().cause, "2 iterations"));
    }
}

TEST_F(TensorForms, AFolderOfIterationsGivesTheFirst) {
    put("0000000000.json", readFile(sourcePath("tests/formats/polygraphy_inputs.json")));
    put("0000000001.json", "[]");
    std::vector<Diagnostic> warnings;
    EXPECT_EQ(readTensorFile(folder.path(), &warnings).size(), 2U);
    EXPECT_TRUE(contains(warnings.at(0).cause, "the folder holds 2 iterations"));
}

TEST_F(TensorForms, OtherJsonAndPicklesAreRefused) {
    const auto refused = [&](const std::string& text) { return refusal(put("data", text)); };
    EXPECT_TRUE(contains(refused(R"([{"x": {"tensor": "UEsDBA==", "polygraphy_class": "Tensor"}}])"), "pickle"));
    EXPECT_TRUE(contains(refused("\x80\x04\x95"), "a Python pickle"));
    EXPECT_TRUE(contains(refused(R"({"x": [1, 2]})"), "not Polygraphy's"));
    EXPECT_TRUE(contains(refused("[]"), "lists no iteration"));
    EXPECT_TRUE(contains(refused(R"([{"x": {"array": "k05V)"), "not valid JSON"));
    EXPECT_TRUE(contains(refused(R"([{"x": {"array": "k05V"}}])"), "cut short"));
    EXPECT_TRUE(contains(refused(R"([{"x": {"array": "k0?V"}}])"), "not in base64"));
    EXPECT_TRUE(contains(refused(std::string(100000, '[')), "nested too deeply"));
}

TEST_F(TensorForms, AFolderOfArraysIsKeyedByFileName) {
    EXPECT_TRUE(contains(refusal(folder.path()), "holds no .npy files"));
    writeNpy(folder.file("b.npy"), i64({7}));
    writeNpy(folder.file("a.0.npy"), f32({}, {2}));
    put("._b.npy", "junk");
    put("notes.txt", "junk");
    const std::vector<NamedTensor> read = readTensorFile(folder.path());
    ASSERT_EQ(read.size(), 2U);
    EXPECT_EQ(read[0].name, "a.0");
    EXPECT_TRUE(same(read[1].tensor.load(), i64({7})));
    EXPECT_FALSE(isOnnxTestFolder(folder.path()));
    writeNpy(folder.file("b.npy"), i64({7, 8}));
    EXPECT_TRUE(contains(errorOf([&] { read[1].tensor.load(); }).cause, "has changed"));
}

TEST_F(TensorForms, ATestFolderIsInNumericOrderWithNoGaps) {
    for (int i = 0; i < 11; ++i) put("input_" + std::to_string(i) + ".pb", scalar("", static_cast<float>(i)));
    put("output_0.pb", scalar("y", -1));
    const std::vector<NamedTensor> read = readTensorFile(folder.path());
    ASSERT_EQ(read.size(), 11U);
    EXPECT_TRUE(same(read[2].tensor.load(), f32({}, {2})));
    std::filesystem::remove(folder.file("input_3.pb"));
    EXPECT_TRUE(contains(refusal(folder.path()), "has no input_3.pb"));
}

TEST_F(TensorForms, ATestFolderFeedsByPositionUnlessItsTensorsAreNamed) {
    const Bytes graph = input("input_1") + input("input_0") + output("input_0");
    put("input_0.pb", scalar("", 5));
    put("input_1.pb", scalar("other", 6));
    EXPECT_TRUE(same(feedsFor(graph).at(0).second.tensor, f32({}, {5})));
    put("input_0.pb", scalar("input_0", 5));
    put("input_1.pb", scalar("input_1", 6));
    EXPECT_TRUE(same(feedsFor(graph).at(0).second.tensor, f32({}, {6})));
    put("input_2.pb", scalar("", 7));
    EXPECT_TRUE(contains(errorOf([&] { feedsFor(graph); }).cause, "holds 3 inputs, but the model has 2"));
}

TEST_F(TensorForms, ATestFolderFeedsASequence) {
    const Bytes type = nested(4, nested(1, nested(1, number(1, 1))));
    const Bytes graph = nested(11, nested(1, "list") + nested(2, type)) + nested(12, nested(1, "list"));
    put("input_0.pb", number(2, 1) + nested(3, scalar("", 4)));
    EXPECT_TRUE(same(feedsFor(graph).at(0).second.items.at(0).tensor, f32({}, {4})));
    put("input_0.pb", number(2, 1) + nested(3, tensor("", 7, {}, nested(7, varints({4})))));
    EXPECT_TRUE(contains(errorOf([&] { feedsFor(graph); }).cause, "the model needs sequence<float32"));
}

}  // namespace
}  // namespace opscope::test::wire
