#include <gtest/gtest.h>

#include <QAbstractItemModelTester>
#include <QAction>
#include <QCheckBox>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QTabBar>
#include <QTableView>
#include <QtTest/qtestkeyboard.h>
#include <QtTest/qtestmouse.h>

#include "memory/memory_charts.h"
#include "sample.h"
#include "shell/document.h"
#include "shell/main_window.h"
#include "shell/page.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

using namespace test;

/// x has 1 KiB for each row. Step 0 doubles it, step 1 joins that with x again, and step 2 can work in place:
/// with one row, 1 + 2, 1 + 2 + 3 and 3 KiB are live.
Trace growingTrace(const Dim& rows = 1, const char* last = "Relu") {
    auto graph = std::make_shared<Graph>();
    const auto apply = [&](const std::string& op, const std::string& name, std::vector<ValueId> inputs) {
        Node node{
            .name = name, .op = op, .inputs = std::move(inputs), .outputs = {graph->addValue(Graph::kMain, name)}};
        if (op == "Concat") node.attributes.set("axis", std::int64_t{0});
        return (*graph)[graph->addNode(std::move(node))].outputs.front();
    };
    const ValueId x = graph->addInput(Graph::kMain, "x", Type::tensor(ElementType::Float32, {rows, 256}));
    graph->main().outputs = {apply(last, "<b>end", {apply("Concat", "three", {apply("Concat", "two", {x, x}), x})})};
    graph->seal();
    return {.graph = graph};
}

class MemoryPageTest : public ::testing::Test {
protected:
    MemoryPageTest() {
        window.showPage(findPage("memory"));
        window.show();
        new QAbstractItemModelTester(table.model(), QAbstractItemModelTester::FailureReportingMode::Fatal, &window);
    }

    void finish() {
        do {
            QApplication::processEvents(workspace.jobs().idle() ? QEventLoop::AllEvents
                                                                : QEventLoop::WaitForMoreEvents);
        } while (!workspace.jobs().idle());
        window.grab();
    }

    void show(const Trace& trace) {
        workspace.setDocument(makeDocument({.path = "m", .graph = trace.graph}), {});
        finish();
    }

    template <class Part>
    Part& named(const char* name) {
        window.showPage(findPage("memory"));
        return dynamic_cast<Part&>(*window.findChild<QObject*>(name));
    }

    std::string label(const char* name) { return named<QLabel>(name).text().toStdString(); }

    std::string column(int index) {
        finish();
        QStringList cells;
        for (int row = 0; row < table.model()->rowCount(); ++row)
            cells << table.model()->index(row, index).data().toString();
        return cells.join(u' ').toStdString();
    }

    void typeSizes(const char* text) {
        auto& field = named<QLineEdit>("sizes");
        field.selectAll();
        QTest::keyClicks(&field, text);
        QTest::keyClick(&field, Qt::Key_Return);
        finish();
    }

    Workspace workspace;
    MainWindow window{workspace, {}};
    QTableView& table = named<QTableView>("liveTable");
    LifetimeChart& chart = named<LifetimeChart>("lifetimeChart");
    LiveCurve& curve = named<LiveCurve>("liveCurve");
};

TEST(ByteTicks, AreRoundInTheUnitOfTheAxis) {
    const std::vector<Tick> ticks = byteTicks({{0, 1536}, 90, 0}, 20);
    ASSERT_EQ(ticks.size(), 4U);
    EXPECT_EQ(ticks[1].label, "0.5 KiB");
    EXPECT_EQ(ticks[1].pixel, 60);
}

TEST_F(MemoryPageTest, StartsAtThePeakWithWhatIsLiveThere) {
    show(growingTrace());
    EXPECT_EQ(label("peak"), "Peak of 6.0 KiB at Concat 'three' (#1)");
    EXPECT_EQ(label("memoryArena"), "6.0 KiB, the least possible");
    EXPECT_EQ(workspace.selection().node, NodeId(1));
    EXPECT_EQ(column(0), "three two x");
    EXPECT_EQ(column(2), "50.0% 33.3% 16.7%");
    EXPECT_FALSE(named<QLineEdit>("sizes").isVisible());
    table.horizontalHeader()->setSortIndicator(1, Qt::AscendingOrder);
    EXPECT_EQ(column(0), "x two three");
}

TEST_F(MemoryPageTest, KeysClicksAndDragsMoveTheCursorAndSelectItsNode) {
    show(growingTrace());
    QTest::keyClick(&chart, Qt::Key_Left);
    QTest::keyClick(&chart, Qt::Key_Left);
    EXPECT_EQ(column(0), "two x");
    const auto at = [&](double step) { return QPointF(curve.horizontal().pixelOf(step), 60).toPoint(); };
    QTest::mouseClick(&curve, Qt::LeftButton, {}, at(2));
    EXPECT_EQ(column(0), "<b>end");
    QTest::mousePress(&curve, Qt::LeftButton, {}, at(2));
    QTest::mouseMove(&curve, at(1));
    QTest::mouseRelease(&curve, Qt::LeftButton, {}, at(1));
    EXPECT_EQ(workspace.selection().node, NodeId(1));
}

TEST_F(MemoryPageTest, FollowsTheSelectionAndLeadsToTheGraph) {
    const Trace trace = growingTrace();
    show(trace);
    workspace.select({.node = NodeId(0)});
    EXPECT_EQ(column(0), "two x");
    EXPECT_EQ(table.currentIndex().row(), 0);
    table.selectRow(1);
    EXPECT_EQ(workspace.selection().value, trace.graph->main().inputs.front());
    named<QAction>("memoryToGraph").trigger();
    EXPECT_FALSE(chart.isVisible());
}

TEST_F(MemoryPageTest, AClickOnABufferSelectsTheTensorThatItHoldsThen) {
    const Trace trace = growingTrace();
    show(trace);
    // Only one buffer is live at the last step, and it takes half of the arena.
    for (const double address : {512, 2560, 3584, 5632}) {
        const QPointF point(chart.horizontal().pixelOf(2.2), chart.vertical().pixelOf(address));
        if (chart.tenancyAt(point)) QTest::mouseClick(&chart, Qt::LeftButton, {}, point.toPoint());
    }
    EXPECT_EQ(workspace.selection().value, trace.graph->main().outputs.front());
    named<QCheckBox>("aliasing").setChecked(false);
    EXPECT_EQ(column(2), "50.0% 50.0%");
}

TEST_F(MemoryPageTest, DynamicSizesCanBeChangedAndBadOnesAreRefused) {
    show(growingTrace(Dim::symbol("batch")));
    EXPECT_TRUE(named<QLineEdit>("sizes").text().startsWith("batch="));
    typeSizes("batch=8");
    EXPECT_EQ(label("peak"), "Peak of 48.0 KiB at Concat 'three' (#1)");
    typeSizes("bach=8");
    EXPECT_NE(label("sizesRefused").find("'bach'"), std::string::npos);
    EXPECT_FALSE(chart.isVisible());
    typeSizes("x:[4, 256]");
    EXPECT_EQ(column(1), "12.0 KiB 8.0 KiB 4.0 KiB");
    EXPECT_EQ(named<QLineEdit>("sizes").text(), "batch=4");
}

TEST_F(MemoryPageTest, AnUnknownSizeMakesThePeakALowerBound) {
    show(growingTrace(1, "NonZero"));
    EXPECT_TRUE(label("peak").starts_with("Peak of at least 6.0 KiB"));
    QTest::keyClick(&chart, Qt::Key_End);
    EXPECT_EQ(column(1), "3.0 KiB unknown");
}

TEST_F(MemoryPageTest, GroupsByScopeAndLineAndZoomsBothCharts) {
    show(sampleTrace({}, 40));
    named<QCheckBox>("aliasing").setChecked(false);
    finish();
    workspace.select({.node = kRelu});
    named<QTabBar>("liveGrouping").setCurrentIndex(1);
    EXPECT_EQ(column(0), "block");
    EXPECT_EQ(column(1), "48 B");
    named<QTabBar>("liveGrouping").setCurrentIndex(2);
    EXPECT_EQ(column(1), "24 B 24 B");
    named<QAction>("zoomStepsIn").trigger();
    EXPECT_NEAR(curve.view().length(), 21.5, 1e-9);
}

}  // namespace
}  // namespace opscope::viewer
