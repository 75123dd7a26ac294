#include <fstream>

#include <sys/stat.h>
#include <unistd.h>

#include <opscope/formats/onnx/onnx_export.h>

#include "formats/onnx_bytes.h"
#include "support/tensors.h"

namespace opscope::test::wire {
namespace {

using namespace std::string_literals;

/// The weight's elements, which exporting must also preserve.
std::vector<double> stored(ElementType type, const Shape& shape, const Bytes& data) {
    const Graph graph = import(model(weight("w", static_cast<int>(type), shape, data)));
    const Tensor read = graph.values[0].weight.load();
    EXPECT_TRUE(same(import(serializeOnnx(graph)).values[0].weight.load(), read));
    return read.toDoubles();
}

TEST(OnnxWeights, ReadsEachListForm) {
    EXPECT_EQ(stored(ElementType::Float32, {2}, nested(4, floats({1.5, -2}))), (Floats{1.5, -2}));
    EXPECT_EQ(stored(ElementType::Int8, {2}, nested(5, varints({-128, 7}))), (Floats{-128, 7}));
    EXPECT_EQ(stored(ElementType::Bool, {2}, nested(5, varints({0, 1}))), (Floats{0, 1}));
    EXPECT_EQ(stored(ElementType::Int64, {2}, number(7, -5) + number(7, 6)), (Floats{-5, 6}));
    EXPECT_EQ(stored(ElementType::UInt32, {1}, nested(11, varints({4000000000}))), Floats{4e9});
    EXPECT_EQ(stored(ElementType::Float64, {}, nested(10, "\0\0\0\0\0\0\xf8\x3f"s)), Floats{1.5});
    EXPECT_EQ(stored(ElementType::Float32, {0, 3}, ""), Floats{});
}

TEST(OnnxWeights, SmallFloatsInInt32DataAreBitPatterns) {
    EXPECT_EQ(stored(ElementType::Float16, {2}, nested(5, varints({0x3C00, 0xC000}))), (Floats{1, -2}));
    EXPECT_EQ(stored(ElementType::BFloat16, {1}, nested(5, varints({0x3FC0}))), Floats{1.5});
    EXPECT_EQ(stored(ElementType::Float8E4M3FN, {1}, nested(5, varints({0x7E}))), Floats{448});
}

TEST(OnnxWeights, NarrowTypesArePackedLowBitsFirst) {
    EXPECT_EQ(stored(ElementType::Int4, {3}, nested(9, "\x8F\x07")), (Floats{-1, -8, 7}));
    EXPECT_EQ(stored(ElementType::UInt4, {3}, nested(5, varints({0x8F, 0x07}))), (Floats{15, 8, 7}));
    EXPECT_EQ(stored(ElementType::Int2, {5}, nested(9, "\xE4\x01")), (Floats{0, 1, -2, -1, 1}));
    EXPECT_EQ(stored(ElementType::Float4E2M1, {2}, nested(9, "\xF1")), (Floats{0.5, -6}));
}

TEST(OnnxWeights, ReadsStrings) {
    const Graph graph = import(model(weight("w", 8, {2}, nested(6, "a") + nested(6, ""))));
    EXPECT_EQ(graph.values[0].weight.load().strings()[0], "a");
}

TEST(OnnxWeights, ReadsLargeListsWholeOrInPieces) {
    const Bytes piece = nested(7, varints(Ints(2000, 300)));
    EXPECT_EQ(stored(ElementType::Int64, {2000}, piece), Floats(2000, 300));
    Floats expected(4001, 300);
    expected[2000] = 1;
    EXPECT_EQ(stored(ElementType::Int64, {4001}, piece + number(7, 1) + piece), expected);
}

TEST(OnnxWeights, SparseInitializersLoadDense) {
    const auto load = [](const Shape& shape, const Ints& indices) {
        const Bytes sparse = nested(1, tensor("w", 1, {2}, nested(4, floats({5, 6})))) +
                             nested(2, tensor("", 7, shape, nested(7, varints(indices)))) + number(3, 2) + number(3, 3);
        return import(model(nested(15, sparse))).values[0].weight.load();
    };
    EXPECT_TRUE(same(load({2}, {1, 5}), f32({2, 3}, {0, 5, 0, 0, 0, 6})));
    EXPECT_TRUE(same(load({2, 2}, {0, 1, 1, 2}), f32({2, 3}, {0, 5, 0, 0, 0, 6})));
    EXPECT_TRUE(contains(errorOf([&] { load({2}, {1, 6}); }).cause, "index 6"));
}

TEST(OnnxWeights, ASizeThatTheDataDoesNotHaveIsAnErrorOnOpening) {
    for (const Bytes& data : {nested(9, "abcd"), nested(9, Bytes(4096, 'a')), nested(4, floats({1})), Bytes()}) {
        const Diagnostic why = errorOf([&] { import(model(weight("w", 1, {100000, 100000}, data))); });
        EXPECT_TRUE(contains(why.cause, "float32[100000, 100000] needs"));
        EXPECT_EQ(why.place, "weight 'w'");
    }
}

TEST(OnnxWeights, LargeTensorsAreReadOnlyWhenLoadedWhereverTheySit) {
    const Bytes data = nested(9, floats(std::vector<float>(1000, 3)));
    const Bytes constant = node("Constant", {}, {"c"}, attribute("value", 4, nested(5, tensor("", 1, {1000}, data))));
    const TemporaryFolder folder;
    const std::string path = folder.file("model.onnx");
    writeFile(path, model(weight("w", 1, {1000}, data) +
                          node("Odd", {}, {}, attribute("g", 5, nested(6, constant + weight("v", 1, {1000}, data))))));
    const Graph graph = importPath(path);
    const std::vector<LazyTensor> tensors = {valueNamed(graph, "w").weight, valueNamed(graph, "v").weight,
                                             graph.nodes[1].attributes.find("value")->asTensor()};
    for (const LazyTensor& lazy : tensors) EXPECT_EQ(lazy.load().toDoubles(), Floats(1000, 3));
    std::ofstream(path) << "overwritten";
    for (const LazyTensor& lazy : tensors) EXPECT_TRUE(contains(errorOf([&] { lazy.load(); }).remedy, "reload"));
}

class ExternalWeights : public ::testing::Test {
protected:
    ExternalWeights() { ::mkdir(folder.file("m").c_str(), 0700); }

    static Bytes modelNaming(const std::string& location) {
        return model(weight("w", 1, {2}, entry(13, "location", location) + entry(13, "offset", "4") + number(14, 1)));
    }

    LazyTensor open(const std::string& location) const {
        writeFile(folder.file("m/model.onnx"), modelNaming(location));
        return importPath(folder.file("m/model.onnx")).values[0].weight;
    }

    std::string whyNot(const std::string& location) const { return open(location).whyUnavailable().value().cause; }

    TemporaryFolder folder;
};

TEST_F(ExternalWeights, AreReadAtTheirOffsetUntilTheFileChanges) {
    writeFile(folder.file("m/w.bin"), floats({0, 1, 2, 3}));
    const LazyTensor lazy = open("w.bin");
    EXPECT_TRUE(same(lazy.load(), f32({2}, {1, 2})));
    writeFile(folder.file("m/w.bin"), floats({9, 9, 9}));
    EXPECT_TRUE(contains(errorOf([&] { lazy.load(); }).cause, "has changed"));
}

TEST_F(ExternalWeights, AMissingOrShortFileStillOpens) {
    EXPECT_EQ(whyNot("w.bin"), "the weights file 'w.bin' is missing");
    writeFile(folder.file("m/w.bin"), floats({0, 1}));
    EXPECT_TRUE(contains(whyNot("w.bin"), "'w.bin' is too short"));
    writeFile(folder.file("m/w.bin"), "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n");
    EXPECT_TRUE(contains(whyNot("w.bin"), "LFS"));
}

TEST_F(ExternalWeights, ComeOnlyFromTheModelsFolder) {
    writeFile(folder.file("other.bin"), floats({0, 1, 2}));
    ASSERT_EQ(::symlink("../other.bin", folder.file("m/link.bin").c_str()), 0);
    EXPECT_TRUE(contains(whyNot("../other.bin"), "outside the model's folder"));
    EXPECT_TRUE(contains(whyNot(folder.file("other.bin")), "outside the model's folder"));
    EXPECT_TRUE(contains(whyNot("link.bin"), "leads out of the model's folder"));
}

TEST_F(ExternalWeights, LoadFromADownloadCacheOfLinks) {
    ::mkdir(folder.file("blobs").c_str(), 0700);
    writeFile(folder.file("blobs/1a"), modelNaming("model.data"));
    writeFile(folder.file("blobs/2b"), floats({0, 1, 2}));
    ASSERT_EQ(::symlink("../blobs/1a", folder.file("m/model.onnx").c_str()), 0);
    ASSERT_EQ(::symlink("../blobs/2b", folder.file("m/model.data").c_str()), 0);
    EXPECT_TRUE(same(importPath(folder.file("m/model.onnx")).values[0].weight.load(), f32({2}, {1, 2})));
}

}  // namespace
}  // namespace opscope::test::wire
