#include <gtest/gtest.h>

#include <QAction>
#include <QApplication>
#include <QtTest/qtestkeyboard.h>
#include <QtTest/qtestmouse.h>

#include <opscope/base/file.h>
#include <opscope/trace/trace_file.h>

#include "graph/graph_canvas.h"
#include "sample.h"
#include "shell/main_window.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

using namespace test;

/// The sample, with a fused Add and Gelu in place of its Add.
class Expansions : public ::testing::Test {
protected:
    Expansions() {
        Trace trace = sampleTrace();
        Graph graph = *trace.graph;
        graph[kAdd].domain = "com.microsoft";
        graph[kAdd].op = "BiasGelu";
        graph[kAdd].version = 1;
        trace.graph = std::make_shared<const Graph>(std::move(graph));
        saveTrace(trace, folder.file("fused.opscope"));
        window.show();
        workspace.open(folder.file("fused.opscope"), {});
        settle();
    }

    void settle() {
        do {
            QApplication::processEvents(workspace.jobs().idle() ? QEventLoop::AllEvents
                                                                : QEventLoop::WaitForMoreEvents);
        } while (!workspace.jobs().idle());
    }

    GraphCanvas* canvas() { return window.findChild<GraphCanvas*>(); }
    const Layout& layout() { return canvas()->scene()->layout; }
    const Box& fused() { return layout()[layout().boxOf(kAdd)]; }
    QPoint onScreen(const Rect& rect) { return canvas()->toScreen(rect).center().toPoint(); }

    BoxKind afterDoubleClick() {
        QTest::mouseDClick(canvas(), Qt::LeftButton, {}, onScreen(fused().lines[0].rect));
        settle();
        return fused().kind;
    }

    BoxKind afterEnter() {
        QTest::keyClick(canvas(), Qt::Key_Return);
        settle();
        return fused().kind;
    }

    TemporaryFolder folder;
    Workspace workspace;
    MainWindow window{workspace};
};

TEST_F(Expansions, OpenAndCloseByDoubleClickAndEnter) {
    EXPECT_EQ(fused().kind, BoxKind::Node);
    EXPECT_EQ(afterDoubleClick(), BoxKind::Frame);
    EXPECT_EQ(afterDoubleClick(), BoxKind::Node);
    workspace.select({.node = kAdd});
    EXPECT_EQ(afterEnter(), BoxKind::Frame);
    EXPECT_EQ(afterEnter(), BoxKind::Node);
}

TEST_F(Expansions, AnOpOrEdgeInsideSelectsTheExpandedNode) {
    ASSERT_EQ(afterDoubleClick(), BoxKind::Frame);
    std::vector<Rect> targets;
    for (const Edge& edge : layout().edges) {
        if (!edge.value && !edge.label.empty()) targets = {layout()[edge.from].rect, edge.labelRect};
    }
    ASSERT_FALSE(targets.empty());
    for (const Rect& target : targets) {
        workspace.select({});
        QTest::mouseClick(canvas(), Qt::LeftButton, {}, onScreen(target));
        EXPECT_EQ(workspace.selection(), Selection{.node = kAdd});
    }
}

TEST_F(Expansions, AreClosedByOpenAll) {
    ASSERT_EQ(afterDoubleClick(), BoxKind::Frame);
    for (QAction* action : window.findChildren<QAction*>()) {
        if (action->text() == "&Open All Groups") action->trigger();
    }
    settle();
    EXPECT_EQ(fused().kind, BoxKind::Node);
}

}  // namespace
}  // namespace opscope::viewer
