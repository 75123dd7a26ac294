#include <gtest/gtest.h>

#include <QAbstractItemModelTester>
#include <QAction>
#include <QComboBox>
#include <QDialog>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTabBar>
#include <QTableView>
#include <QtTest/qtestmouse.h>

#include <opscope/analysis/duration_text.h>
#include <opscope/base/file.h>
#include <opscope/trace/trace_file.h>

#include "sample.h"
#include "shell/document.h"
#include "shell/main_window.h"
#include "shell/page.h"
#include "shell/workspace.h"
#include "support/paths.h"
#include "support/small_model.h"
#include "timeline/flame_chart.h"

namespace opscope::viewer {
namespace {

using namespace test;

/// A pass of 10 µs: Add and Relu fused for 6, a reorder for 1, Neg on the reference for 2. The warm-up takes double.
Trace timedSample(std::uint32_t passes = 2) {
    Trace trace = sampleTrace();
    RunInfo run{.backend = "fast", .threads = 2, .fallbackNodes = {kNeg}, .outcome = Outcome::Finished};
    for (std::uint32_t pass = 0; pass < passes; ++pass) {
        const std::int64_t unit = pass == 0 ? 2000 : 1000;
        const std::int64_t start = std::int64_t{50000} * pass;
        trace.kernels.push_back({"add_relu", "fast", {kAdd, kRelu}, {}, pass, start, 6 * unit, {{"pack", unit}}});
        trace.kernels.push_back({"reorder", "fast", {}, {}, pass, start + 6 * unit, unit});
        trace.kernels.push_back({"Neg", "reference", {kNeg}, {}, pass, start + 8 * unit, 2 * unit});
        run.passNs.push_back(10 * unit);
    }
    trace.run = run;
    return trace;
}

std::shared_ptr<const Document> documentOf(const Trace& trace) {
    return makeDocument({.path = "timed", .graph = trace.graph, .trace = std::make_shared<Trace>(trace)});
}

struct TimelinePageTest : ::testing::Test {
    Workspace workspace;
    MainWindow window{workspace, {.programFolder = buildPath("bin")}};

    void SetUp() override {
        window.showPage(findPage("timeline"));
        new QAbstractItemModelTester(table()->model(), QAbstractItemModelTester::FailureReportingMode::Fatal, &window);
        window.show();
    }

    void finishJobs() {
        do QApplication::processEvents(workspace.jobs().idle() ? QEventLoop::AllEvents : QEventLoop::WaitForMoreEvents);
        while (!workspace.jobs().idle());
        window.grab();
    }

    void show(const Trace& trace) {
        workspace.setDocument(documentOf(trace), {});
        finishJobs();
    }

    QTableView* table() const { return window.findChild<QTableView*>("profile"); }
    FlameChart* chart() const { return dynamic_cast<FlameChart*>(window.findChild<QWidget*>("flameChart")); }
    std::string text(const char* name) const { return window.findChild<QLabel*>(name)->text().toStdString(); }

    std::string times() {
        finishJobs();
        std::string all;
        for (int row = 0; row < table()->model()->rowCount(); ++row)
            all += table()->model()->index(row, 3).data().toString().toStdString() + ';';
        return all;
    }
};

TEST(TimelineText, TimesHaveThreeDigits) {
    EXPECT_EQ(durationText(850), "850 ns");
    EXPECT_EQ(durationText(12345), "12.3 µs");
    EXPECT_EQ(durationText(999900), "1.00 ms");
    EXPECT_EQ(durationText(1234e9), "1234 s");
}

TEST_F(TimelinePageTest, TheHeadlineSplitsTheChosenPass) {
    show(timedSample());
    EXPECT_EQ(text("passTitle"), "10.0 µs on fast, 2 threads");
    EXPECT_EQ(text("passShares"), "60.0% in kernels · 10.0% in reorders · 20.0% in fallbacks · 10.0% between them");
    EXPECT_TRUE(text("hottest").starts_with("6.00 µs in Add 'add'")) << text("hottest");
    EXPECT_TRUE(text("hottest").ends_with("net.py:2 in block"));
    EXPECT_EQ(text("passCaveat"), "");

    emit window.findChild<QComboBox*>("passes")->activated(0);
    finishJobs();
    EXPECT_EQ(text("passTitle"), "20.0 µs on fast, 2 threads");
    EXPECT_TRUE(text("passCaveat").starts_with("This pass was the warm-up"));

    show(timedSample(1));
    EXPECT_TRUE(text("passCaveat").starts_with("The only pass had no warm-up"));
}

TEST_F(TimelinePageTest, TheTableSortsFiltersAndGroups) {
    show(timedSample());
    EXPECT_EQ(times(), "6.00 µs;2.00 µs;1.00 µs;");
    table()->horizontalHeader()->setSortIndicator(3, Qt::AscendingOrder);
    EXPECT_EQ(times(), "1.00 µs;2.00 µs;6.00 µs;");
    auto* filter = window.findChild<QLineEdit*>("profileFilter");
    filter->setText("NEG py:7");
    EXPECT_EQ(times(), "2.00 µs;");
    filter->setText("block");
    window.findChild<QComboBox*>("profileGrouping")->setCurrentIndex(2);
    EXPECT_EQ(times(), "6.00 µs;");
    EXPECT_EQ(table()->model()->index(0, 0).data(), "block");
}

TEST_F(TimelinePageTest, ChartTableAndSelectionFollowEachOther) {
    show(timedSample());
    workspace.select({.node = kRelu});
    ASSERT_NE(chart()->marked(), nullptr);
    EXPECT_EQ(chart()->marked()->label, "Add +1");
    EXPECT_EQ(table()->currentIndex().row(), 0);
    const QPoint fused = chart()->rectOf(*chart()->marked()).center().toPoint();

    table()->selectRow(1);
    EXPECT_EQ(workspace.selection().node, kNeg);
    EXPECT_EQ(chart()->marked()->role, BarRole::Fallback);

    QTest::mouseClick(chart(), Qt::LeftButton, {}, fused);
    EXPECT_EQ(workspace.selection().node, kAdd);
    EXPECT_EQ(table()->currentIndex().row(), 0);
    QTest::mouseDClick(chart(), Qt::LeftButton, {}, fused);
    EXPECT_LT(chart()->view().high, 7000);

    QTest::mouseClick(chart(), Qt::LeftButton, {}, {fused.x(), static_cast<int>(chart()->plotArea().top()) + 5});
    ASSERT_TRUE(workspace.selection().group);
    EXPECT_EQ(workspace.document()->hierarchy[workspace.selection().group].name, "block");

    window.findChild<QAction*>("timelineToGraph")->trigger();
    EXPECT_EQ(window.findChild<QTabBar*>("pageBar")->currentIndex(), findPage("graph"));
}

TEST_F(TimelinePageTest, DeepScopesLeaveTheKernelsInSight) {
    constexpr std::uint32_t kDepth = 60;
    auto graph = std::make_shared<Graph>(*sampleTrace({}, kDepth).graph);
    Trace trace{.graph = graph, .run = RunInfo{.backend = "fast", .outcome = Outcome::Finished}};
    ScopeId scope = 0;
    for (std::uint32_t level = 0; level < kDepth; ++level) {
        const NodeId node(3 + level);
        scope = graph->provenance.childScope(scope, "inner");
        graph->provenance.record((*graph)[node].debug).scope = scope;
        trace.kernels.push_back({"abs", "fast", {node}, {}, 0, std::int64_t{1000} * level, 1000});
    }
    show(trace);
    workspace.select({.node = NodeId(2 + kDepth)});
    ASSERT_NE(chart()->marked(), nullptr);
    EXPECT_TRUE(chart()->plotArea().contains(chart()->rectOf(*chart()->marked())));
}

TEST(PassView, AKernelHasTheWorstVerdictOfItsNodesAndItsStepsBelowIt) {
    Trace trace = timedSample();
    trace.judgements = comparedSample(Verdict::Fault, Verdict::Inherited).judgements;
    const PassView pass(documentOf(trace), 1);
    ASSERT_EQ(pass.kernels.size(), 3U);
    EXPECT_EQ(pass.kernels[0].verdict, Verdict::Fault);
    EXPECT_EQ(pass.kernels[1].verdict, std::nullopt);
    EXPECT_EQ(pass.describe(pass.kernels[2]),
              "Neg 'neg' (#2)\n2.00 µs, 20.0% of the pass, from 8.00 µs\nNeg on reference, as a fallback\n"
              "Verdict: inherited\nnet.py:7 in forward (inferred)");
    ASSERT_EQ(pass.steps.size(), 1U);
    EXPECT_EQ(pass.steps[0].end, 1000);
}

TEST_F(TimelinePageTest, AModelWithNoRunOffersOneThatEndsHere) {
    const TemporaryFolder folder;
    saveTrace({SmallModel().graph}, folder.file("unrun.opscope"));
    workspace.open(folder.file("unrun.opscope"));
    finishJobs();
    EXPECT_EQ(text("untimed"), "Not run yet");
    window.findChild<QLabel*>("untimed")->parent()->findChild<QPushButton*>()->click();
    finishJobs();
    ASSERT_NE(window.findChild<QDialog*>(), nullptr);
    window.findChild<QDialog*>()->accept();
    EXPECT_NE(times(), "");
    EXPECT_TRUE(chart()->isVisible());
    EXPECT_FALSE(window.findChild<QLabel*>("untimed")->isVisible());
}

TEST_F(TimelinePageTest, SevenPagesFitANarrowWindow) {
    show(timedSample());
    auto* bar = window.findChild<QTabBar*>("pageBar");
    while (bar->count() < 7) bar->addTab("Memory");
    window.findChild<QWidget*>("cancel")->show();
    window.resize(1000, 700);
    QApplication::processEvents();
    EXPECT_EQ(window.width(), 1000);
    EXPECT_LE(bar->tabRect(6).right(), bar->width());
}

}  // namespace
}  // namespace opscope::viewer
