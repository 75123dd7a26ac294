#include <gtest/gtest.h>

#include <QImage>
#include <QProcess>

#include <opscope/base/file.h>
#include <opscope/trace/trace_file.h>

#include "sample.h"
#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

class Program : public ::testing::Test {
protected:
    Program() { saveTrace(comparedSample(Verdict::Fault, Verdict::Inherited), folder.file("m.opscope")); }

    /// Runs the viewer with no display. Returns its exit status, or -1 if it crashed or hung.
    int run(const char* arguments, const char* platform = nullptr) {
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}) environment.remove(name);
        if (platform != nullptr) environment.insert("QT_QPA_PLATFORM", platform);
        QProcess process;
        process.setProcessEnvironment(environment);
        process.setWorkingDirectory(QString::fromStdString(folder.path()));
        process.start(QString::fromStdString(buildPath("bin/opscope-viewer")), QString(arguments).split(u' '));
        const bool ended = process.waitForFinished(120000) && process.exitStatus() == QProcess::NormalExit;
        errors = process.readAllStandardError().toStdString();
        return ended ? process.exitCode() : -1;
    }

    QImage screenshot() const { return QImage(QString::fromStdString(folder.file("s.png"))); }

    TemporaryFolder folder;
    std::string errors;
};

TEST_F(Program, ScreenshotShowsTheLaidOutGraphWithoutADisplay) {
    ASSERT_EQ(run("m.opscope --page graph --theme dark --screenshot s.png"), 0) << errors;
    const QImage image = screenshot();
    ASSERT_EQ(image.size(), QSize(1440, 900));
    EXPECT_LT(image.pixelColor(5, 450).lightness(), 64);
    int red = 0;  // Down the middle of the canvas, only the faulty nodes are.
    for (int y = 100; y < 850; ++y) red += qRed(image.pixel(540, y)) > 2 * qGreen(image.pixel(540, y)) ? 1 : 0;
    EXPECT_GT(red, 10);
    for (const int left : {900, 1190}) {  // The inspector and the provenance pane have light text in them.
        int text = 0;
        for (int i = 0; i < 200 * 200; ++i) text += qGray(image.pixel(left + i % 200, 60 + i / 200)) > 128 ? 1 : 0;
        EXPECT_GT(text, 500) << left;
    }
    EXPECT_EQ(errors, "");
}

TEST_F(Program, RefusesWhatItCannotDoByName) {
    writeFile(folder.file("junk.onnx"), "not a model");
    const std::pair<const char*, const char*> cases[] = {
        {"absent.onnx --screenshot s.png", "absent.onnx"},
        {"junk.onnx --screenshot s.png", "junk.onnx"},
        {"m.opscope --page nosuch --screenshot s.png", "no page 'nosuch'"},
        {"m.opscope --select nosuch --screenshot s.png", "'nosuch'"},
        {"m.opscope junk.onnx --screenshot s.png", "junk.onnx"},
        {"m.opscope m.opscope third --screenshot s.png", "'third'"},
        {"m.opscope --theme pink --screenshot s.png", "'pink'"},
        {"m.opscope --nosuch --screenshot s.png", "nosuch"},
        {"m.opscope --screenshot absent/s.png", "absent/s.png"}};
    for (const auto& [arguments, named] : cases) {
        EXPECT_EQ(run(arguments), 2) << arguments;
        EXPECT_TRUE(contains(errors, named));
        EXPECT_TRUE(screenshot().isNull());
    }
}

TEST_F(Program, NoDisplayIsAMessageNotAnAbort) {
    EXPECT_EQ(run("m.opscope"), 2);
    EXPECT_TRUE(contains(errors, "--screenshot"));
    EXPECT_EQ(run("m.opscope", "nosuchplatform"), 2);
    EXPECT_TRUE(contains(errors, "cannot open the display"));
}

}  // namespace
}  // namespace opscope::test
