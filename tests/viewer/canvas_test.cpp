#include <gtest/gtest.h>

#include <QMenu>
#include <QToolButton>
#include <QtTest/qtestkeyboard.h>
#include <QtTest/qtestmouse.h>

#include "graph/graph_canvas.h"
#include "graph/graph_footer.h"
#include "graph/overlay.h"
#include "sample.h"
#include "shell/document.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

using namespace test;

/// A canvas and its footer, with no page to move the view.
class Canvas : public ::testing::Test {
protected:
    Canvas() {
        canvas.resize(800, 600);
        canvas.show();
        QObject::connect(&canvas, &GraphCanvas::picked, &canvas, [this](const Selection& picked) {
            selection = picked;
            canvas.setSelection(picked);
        });
    }

    void load(const Trace& trace, const LayoutOptions& options = {}) {
        workspace.setDocument(makeDocument({.graph = trace.graph, .trace = std::make_shared<Trace>(trace)}), {});
        arrange(true, options);
        canvas.showStart();
        finishJobs();
    }

    void finishJobs() {
        do {
            QApplication::processEvents();
        } while (!workspace.jobs().idle());
    }

    void arrange(bool groupsOpen, const LayoutOptions& options = {}) {
        const auto& document = workspace.document();
        OpenGroups open(document->hierarchy.groups().size(), groupsOpen);
        open[0] = true;
        canvas.setScene(std::make_shared<const Scene>(
            document, open, layOut(document->graph(), document->types, document->hierarchy, open, options)));
    }

    BoxId idOf(NodeId node) { return canvas.scene()->layout.boxOf(node); }
    const Box& shown(NodeId node) { return canvas.scene()->layout[idOf(node)]; }
    QPoint middleOf(NodeId node) { return canvas.toScreen(shown(node).rect).center().toPoint(); }
    void pick(NodeId node, Qt::KeyboardModifiers keys = {}) {
        QTest::mouseClick(&canvas, Qt::LeftButton, keys, middleOf(node));
    }
    QAction& choice(Colouring colouring) {
        return *footer.findChild<QToolButton*>("colourPicker")->menu()->actions().at(static_cast<int>(colouring));
    }
    std::string figureOf(NodeId node) {
        const Overlay& overlay = *canvas.heat().overlay;
        return overlay.describe(overlay.figureOf(shown(node))).toStdString();
    }

    Workspace workspace;
    GraphCanvas canvas{nullptr};
    QWidget page;
    GraphFooter footer{workspace, canvas, &page};
    Selection selection;
};

/// Relu and Neg of one input, then their sum.
Trace diamond() {
    auto graph = std::make_shared<Graph>();
    const ValueId x = graph->addInput(Graph::kMain, "x", Type::fixed(ElementType::Float32, Shape{2}));
    std::vector<ValueId> results;
    for (const char* op : {"Relu", "Neg", "Add"}) {
        const std::vector<ValueId> inputs = results.size() == 2 ? results : std::vector{x};
        graph->addNode(
            {.op = op, .inputs = inputs, .outputs = {results.emplace_back(graph->addValue(Graph::kMain, op))}});
    }
    graph->main().outputs = {results.back()};
    graph->seal();
    return {.graph = graph};
}

TEST_F(Canvas, OverlayWithoutDataIsDisabledAndSaysWhy) {
    load(sampleTrace());
    EXPECT_FALSE(choice(Colouring::Time).isEnabled());
    EXPECT_EQ(choice(Colouring::Time).text().toStdString(), "Time (needs a run)");
    EXPECT_TRUE(choice(Colouring::Flops).isEnabled());
}

TEST_F(Canvas, ClosedGroupSumsAFusedKernelOnce) {
    Trace trace = comparedSample(Verdict::Ok, Verdict::Ok);
    trace.kernels.front().durationNs = 3000;
    load(trace);
    choice(Colouring::Time).trigger();
    finishJobs();
    EXPECT_EQ(figureOf(kAdd), "1.50 µs");
    EXPECT_EQ(figureOf(kNeg), "not measured");
    arrange(false);
    EXPECT_EQ(figureOf(kAdd), "3.00 µs");
}

TEST_F(Canvas, PartlyObservedGroupDoesNotLookClean) {
    Trace trace = sampleTrace();
    for (const NodeId node : {kRelu, kNeg}) trace.values.push_back({.value = (*trace.graph)[node].outputs[0]});
    load(trace);
    choice(Colouring::NonFinite).trigger();
    finishJobs();
    arrange(false);
    const auto colourOf = [&](NodeId node) {
        return swatchOf(*workspace.document(), canvas.colouring(), shown(node), canvas.heat()).colour;
    };
    EXPECT_EQ(colourOf(kNeg), theme().good);
    EXPECT_NE(colourOf(kRelu), theme().good);
}

TEST(Legend, CoversEveryCategory) {
    const std::vector<LegendEntry> entries = legendOf(Colouring::Category);
    for (int category = 0; category <= static_cast<int>(OpCategory::ControlFlow); ++category) {
        const QColor colour = theme().colourOf(static_cast<OpCategory>(category));
        const auto matches = [&](const LegendEntry& entry) { return entry.swatch.colour == colour; };
        EXPECT_EQ(std::count_if(entries.begin(), entries.end(), matches), 1) << category;
    }
}

TEST_F(Canvas, HighlightsNeighboursStreamsAndPaths) {
    load(sampleTrace({}, 1));
    const NodeId last(3);
    pick(kRelu);
    EXPECT_EQ(canvas.highlight().neighbours.size(), 2U);
    canvas.setReach(Reach::Upstream);
    EXPECT_FALSE(canvas.highlight().dimmed(idOf(kAdd)));
    EXPECT_TRUE(canvas.highlight().dimmed(idOf(kNeg)));
    pick(last, Qt::ShiftModifier);
    EXPECT_EQ(selection.node, kRelu);
    EXPECT_TRUE(canvas.highlight().dimmed(idOf(kAdd)));
    EXPECT_FALSE(canvas.highlight().dimmed(idOf(kNeg)));
    QTest::keyClick(&canvas, Qt::Key_Escape);
    EXPECT_FALSE(canvas.highlight().dims());
}

TEST_F(Canvas, ArrowsFollowEdgesInEitherDirection) {
    for (const bool down : {true, false}) {
        load(diamond(), {.direction = down ? Direction::Down : Direction::Right});
        const QPoint apart = middleOf(NodeId(1)) - middleOf(NodeId(0));
        const bool ordered = (down ? apart.x() : apart.y()) > 0;
        pick(NodeId(ordered ? 0 : 1));
        QTest::keyClick(&canvas, down ? Qt::Key_Right : Qt::Key_Down);
        EXPECT_EQ(selection.node, NodeId(ordered ? 1 : 0));
        QTest::keyClick(&canvas, down ? Qt::Key_Down : Qt::Key_Right);
        EXPECT_EQ(selection.node, NodeId(2));
        QTest::keyClick(&canvas, down ? Qt::Key_Up : Qt::Key_Left);
        EXPECT_LT(selection.node, NodeId(2));

        QTest::keyClick(&canvas, Qt::Key_Escape);
        const double top = canvas.view().y;
        QTest::keyClick(&canvas, Qt::Key_Down);
        EXPECT_GT(canvas.view().y, top);
    }
}

TEST_F(Canvas, NodeUnderTheCursorOrElseTheSelectionStaysPut) {
    load(sampleTrace({}, 20));
    pick(kNeg);
    const QPoint place = middleOf(kNeg);
    canvas.setSelection({.node = kAdd});
    arrange(false);
    EXPECT_EQ(middleOf(kNeg), place);

    QEvent leave(QEvent::Leave);
    QApplication::sendEvent(&canvas, &leave);
    const NodeId next(3);
    canvas.setSelection({.node = next});
    const QPoint selected = middleOf(next);
    arrange(true, {.direction = Direction::Right});
    EXPECT_EQ(middleOf(next), selected);
}

TEST_F(Canvas, MinimapDragsToTheEndOfATallGraphAndHides) {
    load(sampleTrace({}, 1000), {.flat = true});
    auto* minimap = canvas.findChild<QWidget*>("minimap");
    ASSERT_TRUE(minimap->isVisible());
    const int x = minimap->width() / 2;
    QTest::mouseClick(minimap, Qt::LeftButton, {}, {x, 100});
    EXPECT_LT(middleOf(kNeg).y(), 0);
    QTest::mousePress(minimap, Qt::LeftButton, {}, {x, 5});
    QTest::mouseMove(minimap, {x, minimap->height()});
    QTest::mouseRelease(minimap, Qt::LeftButton, {}, {x, minimap->height()});
    EXPECT_GE(canvas.view().bottom(), shown(NodeId(1002)).rect.y);
    canvas.showMinimap(false);
    EXPECT_FALSE(minimap->isVisible());
}

TEST_F(Canvas, FaultShowsAmongNodesSmallerThanAPixel) {
    load(comparedSample(Verdict::Ok, Verdict::Fault, {}, 3000), {.flat = true});
    canvas.fit();
    canvas.panBy({0, 50});
    EXPECT_EQ(canvas.grab().toImage().pixel(middleOf(kNeg)), theme().bad.rgb());
}

}  // namespace
}  // namespace opscope::viewer
