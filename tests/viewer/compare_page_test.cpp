#include <cmath>

#include <gtest/gtest.h>

#include <QAbstractItemModelTester>
#include <QAction>
#include <QDialog>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTabBar>
#include <QTableView>
#include <QToolTip>
#include <QtTest/qtestmouse.h>

#include <opscope/base/file.h>
#include <opscope/trace/trace_file.h>

#include "compare/error_plot.h"
#include "run/runner.h"
#include "sample.h"
#include "shell/document.h"
#include "shell/main_window.h"
#include "shell/page.h"
#include "shell/workspace.h"
#include "support/paths.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::viewer {
namespace {

using namespace test;

TEST(ChartAxis, TicksAreRoundAndKeepTheirDistance) {
    EXPECT_EQ(roundValues({{0.5, 100.5}, 0, 500}, 64), (std::vector<double>{20, 40, 60, 80, 100}));
    EXPECT_EQ(roundValues({{0.5, 2.5}, 0, 500}, 64, 1), (std::vector<double>{1, 2}));
    EXPECT_TRUE(roundValues({{0, 1}, 5, 5}, 64).empty());
    const std::vector<Tick> ticks = decadeTicks({{-2, 0}, 100, 0}, 20);
    ASSERT_EQ(ticks.size(), 3U);
    EXPECT_EQ(ticks[0].label, "1e-2");
    EXPECT_EQ(ticks[2].label, "1");
    EXPECT_EQ(ticks[1].pixel, 50);
}

TEST(ChartAxis, AViewStaysInsideTheWhole) {
    EXPECT_EQ(confine({-5, 5}, {0, 100}, 1), (Range{0, 10}));
    EXPECT_EQ(confine({50, 50}, {0, 100}, 8), (Range{46, 54}));
    EXPECT_EQ(confine({-50, 500}, {0, 100}, 8), (Range{0, 100}));
}

class ComparePageTest : public ::testing::Test {
protected:
    ComparePageTest() {
        window.showPage(findPage("compare"));
        new QAbstractItemModelTester(table().model(), QAbstractItemModelTester::FailureReportingMode::Fatal, &window);
        window.show();
    }

    void settle() {
        QApplication::processEvents();
        while (!workspace.jobs().idle()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
        QApplication::processEvents();
        window.grab();
    }

    void open(const Trace& trace) {
        const auto document =
            makeDocument({.path = "m", .graph = trace.graph, .trace = std::make_shared<Trace>(trace)});
        workspace.setDocument(document, {.node = document->finding.node});
        settle();
    }

    /// The sample, whose Neg is judged once for each error, as if in a loop.
    static Trace loopTrace(const std::vector<double>& errors) {
        Trace trace = comparedSample(Verdict::Ok, Verdict::Ok);
        Judgement trip = trace.judgements.back();
        trace.judgements.pop_back();
        for (const double error : errors) {
            trip.instance = {{kAdd, std::ssize(trace.judgements) - 1}};
            trip.localError = trip.accumulatedError = error;
            trip.verdict = error < 1e-3 ? Verdict::Ok : Verdict::Fault;
            trace.judgements.push_back(trip);
        }
        return trace;
    }

    template <class Widget>
    Widget& part(const char* name) {
        return *static_cast<Widget*>(window.findChild<QObject*>(name));
    }
    QTableView& table() { return part<QTableView>("judgements"); }
    ErrorPlot& plot() { return part<ErrorPlot>("errorPlot"); }
    std::string label(const char* name) { return part<QLabel>(name).text().toStdString(); }
    int page() { return part<QTabBar>("pageBar").currentIndex(); }

    std::string column(int column) {
        QStringList cells;
        for (int row = 0; row < table().model()->rowCount(); ++row)
            cells += table().model()->index(row, column).data().toString();
        return cells.join(u'|').toStdString();
    }

    void trigger(const char* name) {
        part<QAction>(name).trigger();
        settle();
    }

    void filter(const char* text) {
        part<QLineEdit>("judgementFilter").setText(text);
        settle();
    }

    void clickMarker(std::size_t judgement) {
        QTest::mouseClick(&plot(), Qt::LeftButton, {}, plot().pointOf(judgement).toPoint());
        settle();
    }

    Workspace workspace;
    MainWindow window{workspace, {.programFolder = buildPath("bin")}};
};

TEST_F(ComparePageTest, TheHeadlineNamesTheCulpritAndItsEvidence) {
    Trace trace = comparedSample(Verdict::Fault, Verdict::Unchecked, "<b>", 2);
    trace.judgements[0].pattern = "in the last column";
    open(trace);
    EXPECT_EQ(label("answer"), "Add '<b>add' (#0), or another node of its region, is wrong on <b>fast");
    EXPECT_EQ(part<QLabel>("answer").textFormat(), Qt::PlainText);
    EXPECT_EQ(label("factSource"), "<b>net.py:2 in block");
    EXPECT_EQ(label("factKernel"), "<b>add_relu, which fuses 2 nodes");
    EXPECT_EQ(label("factWrong"), "1 of 6 elements, in the last column, in '<b>relu_out'");
    EXPECT_EQ(label("factWorst"), "[1, 2] is 5, and should be 4: 1,000× the bound");
    EXPECT_TRUE(contains(label("coverage"), "1 unchecked · 2 nodes unobserved"));
    EXPECT_EQ(table().currentIndex().row(), 0);
    EXPECT_EQ(column(7), "1|–");
}

TEST_F(ComparePageTest, OnlyACompleteCheckIsAnAllClear) {
    Trace trace = comparedSample(Verdict::Ok, Verdict::Ok);
    open(trace);
    EXPECT_EQ(label("answer"), "Every value on fast is within rounding of the reference");
    trace.cutShort = true;
    for (const Trace& partial :
         {trace, comparedSample(Verdict::Ok, Verdict::Unchecked), comparedSample(Verdict::Ok, Verdict::Ok, {}, 1)}) {
        open(partial);
        EXPECT_EQ(label("answer"), "No fault found on fast, but not everything was checked");
    }
    open(comparedSample(Verdict::Unchecked, Verdict::Unchecked));
    EXPECT_EQ(label("answer"), "Nothing could be checked on fast");
}

TEST_F(ComparePageTest, AHangIsNamedAtItsNodeThoughNothingWasJudged) {
    Trace trace = sampleTrace();
    trace.run = RunInfo{.backend = "fast", .outcome = Outcome::TimedOut, .runningNodes = {kNeg}};
    open(trace);
    EXPECT_EQ(label("answer"), "Timed out on fast, at Neg 'neg' (#2)");
    EXPECT_TRUE(contains(label("coverage"), "the rest of the run unobserved"));
    EXPECT_FALSE(table().isVisible());
}

TEST_F(ComparePageTest, SortsByNumberAndFiltersByWordAndVerdict) {
    open(loopTrace({2e-7, NAN, 9e-8, 0.5}));
    table().horizontalHeader()->setSortIndicator(4, Qt::DescendingOrder);
    settle();
    EXPECT_EQ(column(4), "NaN|5.0e-01|2.0e-07|9.0e-08|0");
    EXPECT_EQ(table().model()->headerData(4, Qt::Horizontal).toString(), "▾ Local");
    filter("Fault neg");
    EXPECT_EQ(column(2), "neg, iteration 1|neg, iteration 3");
    EXPECT_EQ(label("judgementCount"), "2 of 5 values");
    filter("relu");
    EXPECT_EQ(column(2), "add +1");
}

TEST_F(ComparePageTest, ThePlotTheTableAndTheSelectionFollowEachOther) {
    open(loopTrace({1e-7, 0.5, 1e-6, HUGE_VAL}));
    EXPECT_EQ(table().currentIndex().row(), 2);
    clickMarker(3);
    EXPECT_EQ(table().currentIndex().row(), 3);
    EXPECT_EQ(workspace.selection().node, kNeg);
    trigger("nextFault");
    EXPECT_EQ(table().currentIndex().row(), 4);
    table().selectRow(0);
    EXPECT_EQ(workspace.selection().node, kAdd);
    workspace.select({});
    EXPECT_FALSE(table().currentIndex().isValid());
    EXPECT_FALSE(part<QAction>("toDifference").isEnabled());
    workspace.select({.node = kRelu});
    EXPECT_EQ(table().currentIndex().row(), 0);
    EXPECT_EQ(workspace.selection().node, kRelu);
}

TEST_F(ComparePageTest, TheScaleIsLogarithmicWithLanesForZeroAndInfinity) {
    open(loopTrace({1e-8, 1e-6, 1e-4, HUGE_VAL, NAN, 1e-45}));
    const auto y = [this](std::size_t index) { return plot().pointOf(index).y(); };
    EXPECT_NEAR(y(1) - y(2), y(2) - y(3), 1e-6);
    EXPECT_GT(y(0), y(1) + 10);
    EXPECT_LT(y(4), y(3) - 10);
    EXPECT_EQ(y(5), y(4));
    EXPECT_EQ(y(6), y(0));
    for (std::size_t index = 0; index < 6; ++index) EXPECT_TRUE(plot().plotArea().contains(plot().pointOf(index)));
    QMouseEvent hover(QEvent::MouseMove, plot().pointOf(2), QPointF(), Qt::NoButton, {}, {});
    QApplication::sendEvent(&plot(), &hover);
    EXPECT_TRUE(contains(QToolTip::text().toStdString(), "Local error 1.0e-06"));
    QToolTip::hideText();
}

TEST_F(ComparePageTest, OneFaultAmongManyValuesCanBeClickedZoomedToAndDragged) {
    std::vector<double> errors(100'000);
    for (std::size_t i = 0; i < errors.size(); ++i) errors[i] = 1e-8 * static_cast<double>(1 + i * 7919 % 100);
    errors[60'000] = 0.1;
    open(loopTrace(errors));
    workspace.select({});
    clickMarker(60'001);
    EXPECT_EQ(table().currentIndex().row(), 60'001);

    const QPointF before = plot().pointOf(60'001);
    QWheelEvent wheel(before, {}, {}, {0, 1200}, {}, {}, Qt::NoScrollPhase, false);
    QApplication::sendEvent(&plot(), &wheel);
    EXPECT_LT(plot().view().length(), 10'000);
    EXPECT_NEAR(plot().pointOf(60'001).x(), before.x(), 0.01);
    QTest::mousePress(&plot(), Qt::LeftButton, {}, {300, 100});
    QMouseEvent drag(QEvent::MouseMove, QPointF(250, 100), QPointF(), Qt::NoButton, Qt::LeftButton, {});
    QApplication::sendEvent(&plot(), &drag);
    QTest::mouseRelease(&plot(), Qt::LeftButton, {}, {250, 100});
    EXPECT_NEAR(plot().pointOf(60'001).x(), before.x() - 50, 1);
    EXPECT_EQ(table().currentIndex().row(), 60'001);
    trigger("fitPlot");
    EXPECT_EQ(plot().view().length(), 100'001);
}

TEST_F(ComparePageTest, OneClickLeadsToTheSourceTheGraphAndTheTripsTensor) {
    Trace trace = loopTrace({0.5, 1e-7});
    for (const Judgement& judgement : trace.judgements) {
        const Tensor tensor = iota({2, 3});
        trace.values.push_back({judgement.value, judgement.instance, Producer::Backend, tensor.type(), tensor.shape(),
                                computeStatistics(tensor), tensor});
    }
    open(trace);
    clickMarker(2);
    for (QAction* action : window.actions()) {
        if (action->text() == "Side &Panes") action->setChecked(false);
    }
    EXPECT_FALSE(part<QLabel>("sourceTitle").isVisible());
    trigger("toSource");
    EXPECT_TRUE(part<QLabel>("sourceTitle").isVisible());
    EXPECT_TRUE(contains(label("sourceTitle"), "net.py:7"));
    trigger("toGraph");
    EXPECT_EQ(page(), findPage("graph"));
    EXPECT_EQ(workspace.selection().node, kNeg);

    window.showPage(findPage("compare"));
    trigger("toDifference");
    EXPECT_EQ(page(), findPage("tensor"));
    const QModelIndex shown = part<QAbstractItemView>("offeredTensors").currentIndex();
    EXPECT_TRUE(contains(shown.data(Qt::ToolTipRole).toString().toStdString(), "iteration 1"));
}

TEST_F(ComparePageTest, AnUncomparedModelOffersTheDialogAndAComparisonEndsOnItsCulprit) {
    const TemporaryFolder folder;
    saveTrace({SmallModel().graph}, folder.file("m.opscope"));
    workspace.open(folder.file("m.opscope"), "#0");
    settle();
    EXPECT_EQ(label("invitation"), "Not compared yet");
    part<QLabel>("invitation").parent()->findChild<QPushButton*>()->click();
    settle();
    auto* dialog = window.findChild<QDialog*>();
    ASSERT_TRUE(dialog != nullptr && dialog->isVisible());
    dialog->reject();

    window.showPage(findPage("graph"));
    window.runner().start({.compare = true, .backend = faultyPlugin()});
    settle();
    EXPECT_EQ(page(), findPage("compare"));
    EXPECT_TRUE(contains(label("answer"), "'gate' (#2) is wrong"));
    EXPECT_EQ(workspace.selection().node, NodeId(2));
    EXPECT_FALSE(part<QLabel>("invitation").isVisible());
}

}  // namespace
}  // namespace opscope::viewer
