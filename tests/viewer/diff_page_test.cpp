#include "diff/diff_page.h"

#include <cmath>
#include <numeric>

#include <gtest/gtest.h>

#include <QAbstractItemModelTester>
#include <QAction>
#include <QFileDialog>
#include <QLabel>
#include <QPushButton>
#include <QTreeWidget>
#include <QtTest/qtestmouse.h>

#include <opscope/base/file.h>
#include <opscope/ir/describe.h>
#include <opscope/trace/trace_file.h>

#include "diff/pair_facts.h"
#include "graph/graph_canvas.h"
#include "shell/document.h"
#include "shell/main_window.h"
#include "shell/workspace.h"
#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::viewer {
namespace {

using namespace test;

struct Edits {
    std::vector<int> tanhIn;  ///< The blocks that get a Tanh in their middle.
    int alphaIn = -1;
    int weightIn = -1;  ///< Its weight's second element grows by 0.5.
    int missingIn = -1;
    bool scrambled = false;
};

/// Eight scopes "block0" to "block7", each an Add of its own weight and a LeakyRelu, from lines 1 to 8 of net.py.
Trace blocks(const Edits& edits = {}) {
    auto graph = std::make_shared<Graph>();
    Provenance& provenance = graph->provenance;
    ValueId x = graph->addInput(Graph::kMain, "x", Type::fixed(ElementType::Float32, Shape{3}));
    for (int block = 0; block < 8; ++block) {
        const std::string number = std::to_string(block);
        const DebugId debug =
            provenance.add({.scope = provenance.childScope(0, "block" + number),
                            .stack = provenance.pushFrame(
                                0, {"forward", "net.py", static_cast<std::uint32_t>(block + 1), "x = f(x)"})});
        const auto apply = [&](const std::string& op, std::vector<ValueId> inputs, Attributes attributes = {}) {
            const std::string name = edits.scrambled ? "n" + std::to_string(graph->nodes.size()) : op + number;
            x = graph->addValue(Graph::kMain, name + "_out");
            graph->addNode({.name = name,
                            .op = op,
                            .inputs = std::move(inputs),
                            .outputs = {x},
                            .attributes = std::move(attributes),
                            .debug = edits.scrambled ? 0 : debug});
        };
        const std::vector<double> values{1.0 + block, block == edits.weightIn ? 2.5 : 2, 3};
        LazyTensor weight = Tensor::fromDoubles(ElementType::Float32, Shape{3}, values);
        if (block == edits.missingIn) weight = LazyTensor::unavailable(ElementType::Float32, Shape{3}, {"it is gone"});
        apply("Add", {x, graph->addWeight(Graph::kMain, "w" + number, weight)});
        if (std::count(edits.tanhIn.begin(), edits.tanhIn.end(), block) > 0) apply("Tanh", {x});
        apply("LeakyRelu", {x}, {{"alpha", block == edits.alphaIn ? 0.5 : 0.25}});
    }
    graph->main().outputs = {x};
    graph->seal();
    return {.graph = graph};
}

std::shared_ptr<const Document> documentOf(const Trace& trace) {
    return makeDocument({.path = "m", .graph = trace.graph});
}

class DiffPageTest : public ::testing::Test {
protected:
    DiffPageTest() {
        new QAbstractItemModelTester(list().model(), QAbstractItemModelTester::FailureReportingMode::Fatal, &window);
        window.show();
    }

    void settle() {
        do {
            QApplication::processEvents(workspace.jobs().idle() ? QEventLoop::AllEvents
                                                                : QEventLoop::WaitForMoreEvents);
        } while (!workspace.jobs().idle());
        // A change of size climbs one widget for each pass of the event loop.
        for (int pass = 0; pass < 8; ++pass) QApplication::processEvents();
        window.grab();
    }

    void compare(const Edits& edits, const std::string& node = {}) {
        saveTrace(blocks(), folder.file("a.opscope"));
        saveTrace(blocks(edits), folder.file("b.opscope"));
        workspace.open(folder.file("a.opscope"), node);
        page.compareWith(folder.file("b.opscope"));
        settle();
    }

    void trigger(const char* action) {
        page.findChild<QAction*>(action)->trigger();
        settle();
    }

    QTreeView& list() { return *page.findChild<QTreeView*>("changeList"); }
    GraphCanvas& canvas(char side) { return *page.findChild<GraphCanvas*>(QString("canvas") + side); }
    std::string text(const char* label) { return window.findChild<QLabel*>(label)->text().toStdString(); }

    const Box& boxOf(char side, const char* node) {
        const Scene& scene = *canvas(side).scene();
        return scene.layout[scene.layout.boxOf(findNode(scene.document->graph(), node))];
    }
    QPointF placeOf(char side, const char* node) { return canvas(side).toScreen(boxOf(side, node).rect).center(); }

    /// "A's text | B's text" of a row of the comparison, with "!" before it if it is highlighted.
    std::string row(const char* label) {
        const auto found = page.findChild<QTreeWidget*>("pairTable")->findItems(label, Qt::MatchStartsWith);
        if (found.isEmpty()) return "no such row";
        const QTreeWidgetItem& item = *found.front();
        return (item.font(0).bold() ? "!" : "") + (item.text(1) + " | " + item.text(2)).toStdString();
    }

    TemporaryFolder folder;
    Workspace workspace;
    MainWindow window{workspace};
    DiffPage& page = window.showDiffPage();
};

TEST_F(DiffPageTest, OpensOnTheFirstChangeWithOnlyChangedScopesOpen) {
    compare({.alphaIn = 5});
    EXPECT_EQ(text("diffCounts"), "1 node changed");
    EXPECT_TRUE(contains(text("diffTotals"), "Parameters 24 "));
    EXPECT_EQ(workspace.selection().node, findNode(workspace.document()->graph(), "LeakyRelu5"));
    for (const char side : {'A', 'B'}) {
        EXPECT_EQ(boxOf(side, "LeakyRelu5").kind, BoxKind::Node);
        EXPECT_EQ(boxOf(side, "LeakyRelu4").kind, BoxKind::ClosedGroup);
        EXPECT_TRUE(canvas(side).rect().contains(placeOf(side, "LeakyRelu5").toPoint()));
    }
    EXPECT_EQ(row("alpha"), "!0.25 | 0.5");
    EXPECT_EQ(row("Source"), "net.py:6 in forward | net.py:6 in forward");
    EXPECT_EQ(row("Code"), "x = f(x) | x = f(x)");
}

TEST_F(DiffPageTest, FoldsCopiesOfARewriteAndStepsThroughThem) {
    compare({.tanhIn = {1, 6}});
    EXPECT_EQ(text("diffCounts"), "2 nodes added");
    EXPECT_TRUE(contains(text("diffTotals"), "Nodes 16 → 18"));
    ASSERT_EQ(list().model()->rowCount(), 1);
    EXPECT_TRUE(list().model()->index(0, 0).data().toString().startsWith("2 × Tanh"));
    EXPECT_TRUE(contains(row("Node"), "Tanh1"));
    trigger("nextChange");
    EXPECT_EQ(text("diffPosition"), "2 of 2");
    EXPECT_TRUE(contains(row("Node"), "Tanh6"));
    EXPECT_NEAR(placeOf('A', "Add6").y(), placeOf('B', "Add6").y(), 1);  // The node before the new one.
    trigger("nextChange");
    EXPECT_EQ(text("diffPosition"), "1 of 2");
    trigger("previousChange");
    EXPECT_EQ(text("diffPosition"), "2 of 2");
}

TEST_F(DiffPageTest, AClickOpensAndLinesUpThePartnerOfAScrambledNode) {
    compare({.tanhIn = {3}, .scrambled = true});
    ASSERT_EQ(boxOf('A', "Add4").kind, BoxKind::ClosedGroup);
    const QPointF before = placeOf('B', "n9");  // Four blocks and the Tanh come before it.
    QTest::mouseClick(&canvas('B'), Qt::LeftButton, {}, before.toPoint());
    settle();
    EXPECT_EQ(workspace.selection().node, findNode(workspace.document()->graph(), "Add4"));
    EXPECT_EQ(placeOf('B', "n9"), before);
    EXPECT_LT((placeOf('A', "Add4") - before).manhattanLength(), 2);
}

TEST_F(DiffPageTest, PanAndZoomKeepMatchedNodesLevel) {
    compare({.tanhIn = {0, 1, 2, 3, 4, 5, 6, 7}});
    canvas('B').panBy(QRectF(canvas('B').rect()).center() - placeOf('B', "Add7"));
    // Linked by coordinates, they would be seven nodes apart.
    EXPECT_NEAR(placeOf('A', "Add7").y(), placeOf('B', "Add7").y(), 40);
    canvas('A').zoomBy(2, {10, 10});
    EXPECT_EQ(canvas('B').zoom(), canvas('A').zoom());
}

TEST_F(DiffPageTest, StartsOnTheNodeThatWasAskedFor) {
    compare({.alphaIn = 5}, "Add1");
    EXPECT_TRUE(contains(row("Node"), "Add1"));
    EXPECT_EQ(boxOf('B', "Add1").kind, BoxKind::Node);
}

TEST_F(DiffPageTest, SaysSameOnlyIfEverythingWasCompared) {
    compare({.scrambled = true});
    EXPECT_EQ(text("diffCounts"), "No differences");
    EXPECT_FALSE(page.findChild<QAction*>("nextChange")->isEnabled());
    workspace.replaceDocument(documentOf(blocks({.missingIn = 2})), {});
    settle();
    EXPECT_EQ(text("diffCounts"), "No differences in what could be compared");
    EXPECT_TRUE(contains(text("diffUnchecked"), "Not compared"));
    EXPECT_EQ(list().model()->rowCount(), 1);
}

TEST_F(DiffPageTest, AReloadReadsTheOtherFileAgain) {
    compare({.alphaIn = 5});
    saveTrace(blocks({.tanhIn = {2}}), folder.file("b.opscope"));
    workspace.replaceDocument(documentOf(blocks()), {});
    settle();
    EXPECT_EQ(text("diffCounts"), "1 node added");
}

TEST_F(DiffPageTest, OneModelOffersAChoiceAndABadOneIsReported) {
    workspace.setDocument(documentOf(blocks()), {});
    settle();
    auto* choose = page.findChild<QPushButton*>("primary");
    ASSERT_TRUE(choose->isVisible());
    choose->click();
    auto* dialog = page.findChild<QFileDialog*>();
    ASSERT_NE(dialog, nullptr);
    writeFile(folder.file("junk.onnx"), "not a model");
    emit dialog->fileSelected(QString::fromStdString(folder.file("junk.onnx")));
    dialog->close();
    settle();
    EXPECT_TRUE(contains(text("error"), "junk.onnx"));
    EXPECT_TRUE(choose->isVisible());
}

TEST(ModelDiff, MarksNodesAndTheGroupsThatHoldThem) {
    const ModelDiff models(documentOf(blocks({.tanhIn = {0}})), documentOf(blocks({.alphaIn = 3})));
    const DiffSide& a = models.sides[kSideA];
    const auto node = [&](const char* name) { return findNode(a.document->graph(), name); };
    EXPECT_EQ(a.nodeMarks[node("Tanh0").index()], Mark::Removed);
    EXPECT_EQ(a.nodeMarks[node("LeakyRelu3").index()], Mark::Changed);
    EXPECT_EQ(a.nodeMarks[node("Add3").index()], Mark::None);
    EXPECT_EQ(a.groupMarks[a.document->hierarchy.groupOf(node("Add3")).index()], Mark::Holds);
    EXPECT_EQ(a.groupMarks[a.document->hierarchy.groupOf(node("Add4")).index()], Mark::None);
}

TEST(ModelDiff, AChangedStableHloConstantHasAHistogram) {
    const auto adding = [](const Tensor& constant) {
        auto graph = std::make_shared<Graph>();
        const ValueId x = graph->addInput(Graph::kMain, "x", Type::fixed(ElementType::Float32, Shape{3}));
        const ValueId bias = graph->addValue(Graph::kMain, "cst");
        const ValueId sum = graph->addValue(Graph::kMain, "sum");
        for (Node node : {Node{.op = "constant", .outputs = {bias}, .attributes = {{"value", constant}}},
                          Node{.op = "add", .inputs = {x, bias}, .outputs = {sum}}}) {
            node.domain = "stablehlo";
            graph->addNode(std::move(node));
        }
        graph->main().outputs = {sum};
        graph->seal();
        return documentOf({.graph = graph});
    };
    const ModelDiff models(adding(f32({3}, {1, 2, 3})), adding(f32({3}, {1, 1.75, 3})));
    ASSERT_EQ(models.stops.size(), 1U);
    const PairFacts facts = factsOf(models, models.stops[0].pair, 0);
    ASSERT_EQ(facts.histograms.size(), 1U);
    EXPECT_EQ(facts.histograms.front().reach, 0.25);
    EXPECT_EQ(facts.histograms.front().bins.front(), 1U);
}

TEST(ModelDiff, AChangedWeightHasItsSizeAndAHistogram) {
    const ModelDiff models(documentOf(blocks()), documentOf(blocks({.weightIn = 2})));
    ASSERT_EQ(models.stops.size(), 1U);
    const PairFacts facts = factsOf(models, models.stops[0].pair, 0);
    const auto row =
        std::find_if(facts.rows.begin(), facts.rows.end(), [](const PairRow& each) { return each.differs; });
    ASSERT_NE(row, facts.rows.end());
    // 0.5 over the norm of (3, 2.5, 3).
    EXPECT_EQ(row->size, "10.2% of its norm, at most 0.5; 1 of 3 elements");
    ASSERT_EQ(facts.histograms.size(), 1U);
    const DeltaHistogram& histogram = facts.histograms.front();
    EXPECT_EQ(histogram.reach, 0.5);
    EXPECT_EQ(histogram.bins.back(), 1U);
    EXPECT_EQ(std::accumulate(histogram.bins.begin(), histogram.bins.end(), std::uint64_t{0}), 1U);
}

}  // namespace
}  // namespace opscope::viewer
