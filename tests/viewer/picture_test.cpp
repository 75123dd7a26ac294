#include <gtest/gtest.h>

#include <QImage>
#include <QTest>
#include <QWidget>

#include <opscope/base/file.h>

#include "picture/export_dialog.h"
#include "sample.h"
#include "shell/document.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::test {
namespace {

/// How many pixels of the exported picture have the colour of a fault.
int faultPixels(Verdict verdict) {
    const auto trace = std::make_shared<const Trace>(comparedSample(verdict, Verdict::Ok));
    const TemporaryFolder folder;
    viewer::Workspace workspace;
    workspace.setDocument(viewer::makeDocument({.path = "m.opscope", .graph = trace->graph, .trace = trace}), {});
    QWidget window;
    viewer::exportPicture(window, workspace, folder.file("a.png"));
    EXPECT_TRUE(QTest::qWaitFor([&] { return workspace.jobs().idle(); }, 120000));
    const QImage image(QString::fromStdString(folder.file("a.png")));
    int count = 0;
    for (int y = 0; y < image.height(); ++y) {
        for (int x = 0; x < image.width(); ++x) count += image.pixel(x, y) == viewer::theme().bad.rgb() ? 1 : 0;
    }
    return count;
}

TEST(Picture, FillsFaultyNodes) {
    const int legendOnly = faultPixels(Verdict::Ok);
    EXPECT_GT(legendOnly, 0);
    EXPECT_GT(faultPixels(Verdict::Fault), legendOnly + 56 * 26 * 4);  // At least one smallest box, at 200%.
}

}  // namespace
}  // namespace opscope::test
