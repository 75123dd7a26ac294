#include <gtest/gtest.h>

#include <QAbstractItemModelTester>
#include <QAction>
#include <QLabel>
#include <QTextDocumentFragment>
#include <QToolTip>
#include <QtTest/qtestkeyboard.h>
#include <QtTest/qtestmouse.h>

#include <opscope/base/file.h>
#include <opscope/trace/trace_file.h>

#include "graph/graph_canvas.h"
#include "panes/row_view.h"
#include "panes/source_view.h"
#include "sample.h"
#include "shell/document.h"
#include "shell/main_window.h"
#include "shell/theme.h"
#include "shell/workspace.h"
#include "support/tensors.h"

namespace opscope::viewer {
namespace {

using namespace test;

class Window : public ::testing::Test {
protected:
    Window() {
        for (const RowView* view : window.findChildren<RowView*>()) {
            new QAbstractItemModelTester(view->model(), QAbstractItemModelTester::FailureReportingMode::Fatal, &window);
        }
        window.show();
    }

    void settle() {
        while (!workspace.jobs().idle()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
        QApplication::processEvents();
    }

    void open(const Trace& trace, const std::string& node = {}, const std::string& name = "sample.opscope") {
        saveTrace(trace, folder.file(name));
        workspace.open(folder.file(name), node);
        settle();
    }

    template <class Widget>
    Widget& part(const char* name = nullptr) {
        return *window.findChild<Widget*>(name);
    }
    GraphCanvas& canvas() { return part<GraphCanvas>(); }
    std::string label(const char* name) { return part<QLabel>(name).text().toStdString(); }

    std::string pane(const char* name) {
        const QAbstractItemModel& model = *part<RowView>(name).model();
        QString text;
        for (int row = 0; row < model.rowCount(); ++row) text += model.index(row, 0).data().toString() + u'\n';
        return text.toStdString();
    }

    const Box& boxOf(NodeId node) { return canvas().scene()->layout[canvas().scene()->layout.boxOf(node)]; }
    QRectF onScreen(NodeId node) { return canvas().toScreen(boxOf(node).rect); }
    bool inView(NodeId node) { return QRectF(canvas().rect()).contains(onScreen(node)); }
    GroupId block() { return workspace.document()->hierarchy.groupOf(kAdd); }
    QRectF blockOnScreen() {
        const Layout& layout = canvas().scene()->layout;
        return canvas().toScreen(layout[layout.boxOf(block())].rect);
    }

    void click(const QPointF& position) {
        QTest::mouseClick(&canvas(), Qt::LeftButton, {}, position.toPoint());
        settle();
    }

    void doubleClickBlock() {
        QTest::mouseDClick(&canvas(), Qt::LeftButton, {}, (blockOnScreen().topLeft() + QPointF(10, 10)).toPoint());
        settle();
    }

    void clickRow(const char* name, const char* text) {
        auto& view = part<RowView>(name);
        const QModelIndex index = view.model()->match(view.model()->index(0, 0), Qt::DisplayRole, text).value(0);
        ASSERT_TRUE(index.isValid()) << text << " is not in\n" << pane(name);
        view.scrollTo(index);
        QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, {40, view.visualRect(index).center().y()});
        settle();
    }

    void trigger(const char* text) {
        for (QAction* action : window.findChildren<QAction*>()) {
            if (action->text().remove(u'&') == text) action->trigger();
        }
        settle();
    }

    /// The colour on screen just inside a node's left border, in its title band.
    QColor bandOf(NodeId node) {
        return canvas().grab().toImage().pixelColor((onScreen(node).topLeft() + QPointF(4, 12)).toPoint());
    }

    TemporaryFolder folder;
    Workspace workspace;
    MainWindow window{workspace};
};

TEST_F(Window, OpensWithTheModelsSummary) {
    open(sampleTrace());
    EXPECT_TRUE(workspace.selection().empty());
    EXPECT_TRUE(contains(pane("inspector"), "Nodes: 3\nParameters: 3\n"));
    EXPECT_TRUE(contains(pane("inspector"), "neg_out: float32[2, 3]"));
    EXPECT_TRUE(contains(pane("provenance"), "Relu: 1"));
    EXPECT_TRUE(inView(kAdd) && inView(kNeg));
    EXPECT_FALSE(part<QLabel>("headline").isVisible());
}

TEST_F(Window, ClickSelectsANodeAndThePanesFollow) {
    writeFile(folder.file("net.py"), kSampleSource);
    open(sampleTrace());
    click(onScreen(kAdd).center());
    EXPECT_EQ(workspace.selection().node, kAdd);
    EXPECT_TRUE(contains(pane("inspector"), "Inputs\nx: float32[2, 3]\nbias: float32[3] · 12 B (weight)\n"));
    EXPECT_TRUE(contains(pane("provenance"), "builder: Add"));
    EXPECT_TRUE(contains(pane("provenance"), "net.py:2: in block\nnet.py:6: in forward\n"));
    EXPECT_FALSE(contains(pane("provenance"), "inferred"));
    EXPECT_EQ(part<SourceView>("source").markedText().toStdString(), "    y = x + bias");

    clickRow("provenance", "net.py:6");
    EXPECT_EQ(part<SourceView>("source").markedText().toStdString(), "    x = block(x)");

    click({2, 2});
    EXPECT_TRUE(workspace.selection().empty());
    EXPECT_FALSE(part<SourceView>("source").isVisible());
}

TEST_F(Window, ClickSelectsAnEdgesValueAndItsLinksLeadOn) {
    open(sampleTrace());
    click({onScreen(kRelu).center().x(), (onScreen(kAdd).bottom() + onScreen(kRelu).top()) / 2});
    EXPECT_EQ(workspace.selection().value, workspace.document()->graph()[kAdd].outputs.front());
    clickRow("inspector", "Relu: relu");
    EXPECT_EQ(workspace.selection().node, kRelu);
}

TEST_F(Window, InferredProvenanceAndAMissingSourceAreSaid) {
    open(sampleTrace(), "neg");
    EXPECT_TRUE(contains(pane("provenance"), "builder: Neg (inferred)"));
    EXPECT_EQ(label("sourceTitle"), "net.py:7 (inferred)");
    EXPECT_TRUE(part<QLabel>("sourceNote").isVisible());
    EXPECT_TRUE(contains(label("sourceNote"), "--source-root"));
}

TEST_F(Window, DoubleClickClosesAndOpensAGroupInPlace) {
    open(sampleTrace());
    const QRectF before = blockOnScreen();
    doubleClickBlock();
    EXPECT_EQ(boxOf(kAdd).kind, BoxKind::ClosedGroup);
    EXPECT_NEAR(blockOnScreen().top(), before.top(), 0.5);
    EXPECT_NEAR(blockOnScreen().center().x(), before.center().x(), 0.5);
    doubleClickBlock();
    EXPECT_EQ(boxOf(kAdd).kind, BoxKind::Node);
}

TEST_F(Window, RevealingANodeOpensItsGroup) {
    open(sampleTrace());
    trigger("Close All Groups");
    ASSERT_EQ(boxOf(kRelu).kind, BoxKind::ClosedGroup);
    workspace.reveal({.node = kRelu});
    settle();
    EXPECT_EQ(boxOf(kRelu).node, kRelu);
    EXPECT_TRUE(inView(kRelu));
}

TEST_F(Window, WheelZoomsAboutTheCursorAndDragPans) {
    open(sampleTrace());
    const QPointF cursor = onScreen(kRelu).topLeft();
    const double before = canvas().zoom();
    QWheelEvent wheel(cursor, cursor, {}, {0, 240}, Qt::NoButton, {}, Qt::NoScrollPhase, false);
    QApplication::sendEvent(&canvas(), &wheel);
    EXPECT_GT(canvas().zoom(), before);
    EXPECT_LT((onScreen(kRelu).topLeft() - cursor).manhattanLength(), 1e-6);

    const QPoint grip = onScreen(kRelu).center().toPoint();
    QTest::mousePress(&canvas(), Qt::LeftButton, {}, grip);
    QTest::mouseMove(&canvas(), grip + QPoint(30, -20));
    QTest::mouseRelease(&canvas(), Qt::LeftButton, {}, grip + QPoint(30, -20));
    EXPECT_LT((onScreen(kRelu).topLeft() - cursor - QPointF(30, -20)).manhattanLength(), 1e-6);
    EXPECT_TRUE(workspace.selection().empty());
}

TEST_F(Window, TallGraphStartsLegibleAndFitsOnRequest) {
    open(sampleTrace({}, 100));
    const NodeId last(102);
    EXPECT_GE(canvas().zoom(), 0.8);
    EXPECT_TRUE(inView(kAdd));
    EXPECT_FALSE(inView(last));
    trigger("Fit to Window");
    EXPECT_TRUE(inView(kAdd) && inView(last));
}

TEST_F(Window, OpensOnANodeFarDownInsideAClosedSection) {
    open(sampleTrace({}, 1000), "abs900");
    EXPECT_EQ(boxOf(NodeId(903)).node, NodeId(903));
    EXPECT_TRUE(inView(NodeId(903)));
}

TEST_F(Window, ComparedTraceOpensOnTheFirstFault) {
    open(comparedSample(Verdict::Fault, Verdict::Inherited));
    EXPECT_EQ(workspace.selection().node, kAdd);
    EXPECT_TRUE(inView(kAdd));
    EXPECT_EQ(label("headline"), "1 fault on fast");
    EXPECT_TRUE(contains(label("finding"), "net.py:2"));
    EXPECT_TRUE(contains(pane("inspector"), "Wrong elements: 1 of 6\nWorst element: [1, 2]\n"));
    EXPECT_TRUE(contains(pane("inspector"), "Fused with\nRelu: relu\n"));
    EXPECT_TRUE(contains(pane("provenance"), "kernel: fast: add_relu\nbuilder: Add\n"));
    EXPECT_EQ(bandOf(kAdd).rgb(), theme().bad.rgb());
    EXPECT_NE(bandOf(kNeg).rgb(), theme().bad.rgb());

    doubleClickBlock();
    ASSERT_EQ(boxOf(kAdd).kind, BoxKind::ClosedGroup);
    EXPECT_EQ(bandOf(kAdd).rgb(), theme().bad.rgb());
}

TEST_F(Window, UncheckedAndUnjudgedNodesNeverLookOk) {
    open(comparedSample(Verdict::Ok, Verdict::Unchecked, {}, 1));
    const NodeId unjudged(3);
    EXPECT_TRUE(contains(label("finding"), "1 could not be checked"));
    EXPECT_NE(bandOf(kNeg), bandOf(kAdd));
    EXPECT_NE(bandOf(unjudged), bandOf(kAdd));
    EXPECT_NE(bandOf(unjudged), bandOf(kNeg));
    click(onScreen(unjudged).center());
    EXPECT_TRUE(contains(pane("inspector"), "(not judged)"));

    open(comparedSample(Verdict::Unchecked, Verdict::Unchecked));
    EXPECT_EQ(label("headline"), "Nothing checked on fast");
}

TEST_F(Window, CrashedRunOpensOnTheNodeThatWasRunning) {
    Trace trace = sampleTrace();
    trace.run = RunInfo{
        .backend = "fast", .outcome = Outcome::Crashed, .failure = {.cause = "signal 11"}, .runningNodes = {kRelu}};
    open(trace);
    EXPECT_EQ(workspace.selection().node, kRelu);
    EXPECT_EQ(label("headline"), "Crashed");
    EXPECT_TRUE(contains(label("finding"), "signal 11"));
}

TEST_F(Window, FailedOpenIsShownAndKeepsTheDocument) {
    open(sampleTrace());
    const auto before = workspace.document();
    workspace.open(folder.file("absent.onnx"));
    settle();
    EXPECT_TRUE(part<QLabel>("error").isVisible());
    EXPECT_TRUE(contains(label("error"), "absent.onnx"));
    EXPECT_EQ(workspace.document(), before);
    open(sampleTrace());
    EXPECT_FALSE(part<QLabel>("error").isVisible());
}

TEST_F(Window, SmallerDocumentReplacesOneWithASelection) {
    open(sampleTrace({}, 100), "abs99");
    open(sampleTrace());
    EXPECT_TRUE(workspace.selection().empty());
    EXPECT_TRUE(contains(pane("inspector"), "Nodes: 3\n"));
}

TEST_F(Window, DarkThemeRepaintsTheCanvas) {
    open(sampleTrace());
    const auto background = [this] { return canvas().grab().toImage().pixelColor(1, 1).lightness(); };
    trigger("Dark Theme");
    EXPECT_LT(background(), 64);
    trigger("Dark Theme");
    EXPECT_GT(background(), 192);
}

TEST_F(Window, MarkupInNamesStaysText) {
    const std::string markup = "<b>&amp;%1";
    open(comparedSample(Verdict::Fault, Verdict::Inherited, markup), {}, markup + ".opscope");
    EXPECT_TRUE(contains(pane("inspector"), markup + "add"));
    EXPECT_TRUE(contains(label("finding"), markup + "add"));
    EXPECT_EQ(label("sourceTitle"), markup + "net.py:2");
    for (const QLabel* each : window.findChildren<QLabel*>()) EXPECT_EQ(each->textFormat(), Qt::PlainText);

    const QPoint over = onScreen(kAdd).center().toPoint();
    QHelpEvent help(QEvent::ToolTip, over, canvas().mapToGlobal(over));
    QApplication::sendEvent(&canvas(), &help);
    EXPECT_TRUE(
        contains(QTextDocumentFragment::fromHtml(QToolTip::text()).toPlainText().toStdString(), markup + "add"));
}

TEST(SourceView, MarksTheRightLineOfAHugeFileWithStrayBreaks) {
    SourceExcerpt excerpt{.file = "a.cpp", .firstLine = 11, .lines = std::vector<std::string>(9000, "a\rb")};
    excerpt.lines[7000] = "wanted";
    SourceView view(nullptr);
    view.showSource(excerpt, 7011);
    EXPECT_EQ(view.markedText().toStdString(), "wanted");
    view.showSource(excerpt, 5);
    EXPECT_TRUE(view.markedText().isEmpty());
}

}  // namespace
}  // namespace opscope::viewer
