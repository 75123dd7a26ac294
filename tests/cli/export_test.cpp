#include <gtest/gtest.h>
#include <unistd.h>

#include <opscope/base/file.h>
#include <opscope/trace/trace_file.h>

#include "program.h"
#include "support/paths.h"
#include "support/small_model.h"

namespace opscope::test {
namespace {

class ExportPicture : public ::testing::Test {
protected:
    ExportPicture() { saveTrace(Trace{SmallModel().graph}, model); }

    /// Exports twice, and expects the same bytes, which start with `magic`.
    void expectSteady(const std::string& name, const std::string& magic) const {
        std::string bytes[2];
        for (std::string& each : bytes) {
            const Finished run =
                runOpscope({"export", model, "-o", folder.file(name), "--around", "gate", "--depth=1"});
            ASSERT_EQ(run.status, 0) << run.err;
            EXPECT_NE(run.out.find("3 nodes of 5"), std::string::npos) << run.out;
            each = readFile(folder.file(name));
        }
        EXPECT_TRUE(bytes[0].starts_with(magic));
        EXPECT_TRUE(bytes[0] == bytes[1]);
        EXPECT_EQ(bytes[0].find("CreationDate"), std::string::npos);
    }

    TemporaryFolder folder;
    std::string model = folder.file("m.opscope");
};

TEST_F(ExportPicture, WritesSvgAndDot) {
    expectSteady("a.svg", "<?xml");
    expectSteady("a.dot", "digraph");
}

TEST_F(ExportPicture, WritesPngAndPdfThroughTheViewer) {
    if (access(buildPath("bin/opscope-viewer").c_str(), X_OK) != 0) GTEST_SKIP() << "the viewer is not built";
    expectSteady("a.png", "\x89PNG");
    expectSteady("a.pdf", "%PDF");
    expectRefusal({"export", model, "-o", folder.file("b.png"), "--around", "gat"}, "'gate'");
    EXPECT_NE(access(folder.file("b.png").c_str(), F_OK), 0);
}

TEST_F(ExportPicture, FlagsAreRefusedForOtherFormats) {
    for (const char* flag : {"--scope", "--around", "--depth", "--theme"}) {
        expectRefusal({"export", model, "-o", folder.file("a.onnx"), flag, "0"}, "applies only to pictures");
    }
    expectRefusal({"export", model, "-o", folder.file("a.svg"), "--theme", "pink"}, "light or dark");
}

}  // namespace
}  // namespace opscope::test
