#include <opscope/base/file.h>
#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/load/model.h>
#include <opscope/trace/trace_file.h>

#include "support/tensors.h"

namespace opscope::test {
namespace {

class OpenModel : public ::testing::Test {
protected:
    OpenModel() {
        graph.main().outputs = {graph.addWeight(Graph::kMain, "w", iota({1000}))};
        graph.seal();
    }

    std::string refusalOf(const std::string& contents) const {
        writeFile(path, contents);
        const Diagnostic why = errorOf([&] { openModel(path); });
        EXPECT_EQ(why.place, path);
        EXPECT_FALSE(why.remedy.empty());
        return why.cause;
    }

    Graph graph;
    TemporaryFolder folder;
    std::string path = folder.file("model.bin");
};

TEST_F(OpenModel, TellsAModelFromATraceByContent) {
    writeFile(path, serializeOnnx(graph));
    const Model model = openModel(path, {.sourceRoots = {"src"}});
    EXPECT_EQ(model.graph->info.format, "onnx");
    EXPECT_EQ(model.trace, nullptr);
    EXPECT_EQ(model.sources.modelFolder, folder.path());
    EXPECT_EQ(model.sources.roots, std::vector<std::string>{"src"});

    saveTrace({.graph = model.graph}, folder.file("trace.onnx"));
    const Model recorded = openModel(folder.file("trace.onnx"));
    ASSERT_NE(recorded.trace, nullptr);
    EXPECT_EQ(recorded.graph->values.at(0).name, "w");
}

TEST_F(OpenModel, EachKindOfBadFileHasItsOwnMessage) {
    EXPECT_TRUE(contains(toString(errorOf([&] { openModel(path); })), path));
    EXPECT_EQ(refusalOf(""), "the file is empty");
    EXPECT_TRUE(contains(refusalOf(serializeOnnx(graph).substr(0, 2000)), "truncated: it ends after 2,000 bytes"));
    EXPECT_TRUE(contains(refusalOf("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"), "Git LFS"));
    EXPECT_TRUE(contains(refusalOf("<!DOCTYPE html><html>"), "a web page, not an ONNX model"));
    EXPECT_TRUE(contains(refusalOf("PK\x03\x04 archive/data.pkl"), "a PyTorch checkpoint"));
    EXPECT_TRUE(contains(refusalOf("(some notes)\n"), "text, not an ONNX model"));
    EXPECT_TRUE(contains(refusalOf("\x89PNG\r\n\x1a\n"), "not an ONNX model"));
}

}  // namespace
}  // namespace opscope::test
