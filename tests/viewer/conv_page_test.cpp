#include <algorithm>

#include <gtest/gtest.h>

#include <QApplication>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QMouseEvent>
#include <QTimer>
#include <QtTest/qtestkeyboard.h>

#include "conv/conv_grids.h"
#include "sample.h"
#include "shell/document.h"
#include "shell/main_window.h"
#include "shell/page.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

using conv::StepKind;
using conv::Zero;

const StepPicture& pictureOf(const ConvScene& scene, StepKind kind) {
    const auto& steps = scene.report.steps;
    const auto found = std::find_if(steps.begin(), steps.end(), [=](const auto& one) { return one.step.kind == kind; });
    return scene.pictures.at(static_cast<std::size_t>(found - steps.begin()));
}

/// A digit for the element of the layer that a cell holds, with a ' if it is a duplicate and an x if it is dropped,
/// or the initial of a kind of zero.
std::string spell(const ElementGrid& grid) {
    std::string text;
    for (const GridCell& cell : grid.cells) {
        text += cell.zero == Zero::None ? static_cast<char>('0' + cell.origin) : "-pdbg"[static_cast<int>(cell.zero)];
        text += cell.dropped ? "x" : cell.duplicate ? "'" : "";
    }
    return text;
}

TEST(ConvScene, ExpandingMarksPaddingDuplicatesAndDroppedElements) {
    // The windows over p 0 1 2 3 4 start at every other element, and a third does not fit.
    const conv::FieldDim dim{.inputSize = 5, .kernelSize = 3, .input = {.paddingLower = 1}, .output = {.stride = 2}};
    const ConvScene scene = makeConvScene(reportConv({.dims = {dim}}, conv::ConvPlan{.expandDims = {0}}));
    const StepPicture& picture = pictureOf(scene, StepKind::ExpandDims);
    EXPECT_EQ(spell(picture.grids[0]), "01234x");
    EXPECT_EQ(spell(picture.grids[1]), "p011'23");
    EXPECT_EQ(picture.linksOf({0, 1}).lit, (std::vector<CellPlace>{{0, 1}, {1, 2}, {1, 3}}));
    EXPECT_EQ(picture.linksOf({1, 3}).text,
              "Activations after [x1 c0] · comes from [x1] · also at [x0 c2] · the layer's input [x1]");
}

TEST(ConvScene, ATransposedConvolutionReadsDilationZerosAndAFlippedKernel) {
    const conv::FieldDim dim{.inputSize = 3,
                             .kernelSize = 2,
                             .input = {.dilation = 2, .paddingLower = 1, .paddingUpper = 1},
                             .kernel = {.flip = true}};
    const ConvScene scene = makeConvScene(reportConv({.dims = {dim}}, conv::ConvPlan{}));
    const StepPicture& picture = pictureOf(scene, StepKind::Convolve);
    EXPECT_EQ(spell(picture.grids[1]), "p0d1d2p");
    EXPECT_EQ(spell(picture.grids[3]), "10");
    EXPECT_EQ(picture.linksOf({4, 2}).lit,
              (std::vector<CellPlace>{{4, 2}, {1, 2}, {3, 0}, {2, 1}, {1, 3}, {0, 1}, {3, 1}, {2, 0}}));
    EXPECT_TRUE(picture.linksOf({0, 1}).text.ends_with("adds to 2 outputs"));
}

TEST(ConvScene, AMiniatureIsPaddedToGrainsOnlyWhereTheLayerIs) {
    const conv::ConvParams params{.inputChannelsPerConvGroup = 3,
                                  .outputChannelsPerConvGroup = 64,
                                  .dims = {{.inputSize = 500, .kernelSize = 3}}};
    const ConvScene scene =
        makeConvScene(reportConv(params, conv::ConvPlan{.inChanGrainSize = 16, .outChanGrainSize = 16}));
    const ElementGrid& weights = pictureOf(scene, StepKind::GrainPadding).grids[3];
    EXPECT_EQ(weights.realShape, (Shape{1, 3, 64, 16}));
    EXPECT_EQ(weights.shape, (Shape{1, 3, 2, 3}));
    EXPECT_TRUE(scene.scale.starts_with("Drawn as a miniature"));
}

TEST(ConvScene, EveryStepOfEveryKindOfPlanHasAPicture) {
    const conv::FieldDim strided{
        .inputSize = 30, .kernelSize = 3, .input = {.paddingLower = 1}, .output = {.stride = 2}};
    const conv::FieldDim spread{.inputSize = 9, .input = {.dilation = 2}, .output = {.paddingUpper = 1}};
    const conv::ConvParams params{
        .batchSize = 3, .inputChannelsPerConvGroup = 5, .numConvGroups = 7, .dims = {strided, spread}};
    for (const conv::ConvPlan& plan :
         std::vector<conv::ConvPlan>{{.extraFieldDims = 1, .swapOperands = true},
                                     {.dilatePostConv = {1}, .outChanFlattenDims = {0}},
                                     {.expandDims = {1, 0}, .flattenDims = {0, 1, 2}},
                                     {.combineConvGroupsFactor = 4, .outChanGrainSize = 8}}) {
        const ConvScene scene = makeConvScene(reportConv(params, plan));
        ASSERT_EQ(scene.pictures.size(), scene.report.steps.size()) << toString(plan);
        EXPECT_EQ(scene.pictures.back().grids.back().realShape, (Shape{7, 3, 15, 18, 1})) << toString(plan);
        for (const StepPicture& picture : scene.pictures) {
            for (const ElementGrid& grid : picture.grids) EXPECT_EQ(grid.shape.size(), grid.realShape.size());
        }
    }
}

class ConvPageTest : public ::testing::Test {
protected:
    ConvPageTest() {
        auto graph = std::make_shared<Graph>();
        ValueId x = graph->addInput(Graph::kMain, "x", Type::tensor(ElementType::Float32, {1, 8, 20, 20}));
        const ValueId w = graph->addInput(Graph::kMain, "w", Type::tensor(ElementType::Float32, {8, 8, 3, 3}));
        for (const char* name : {"first", "<b>second"}) {
            const ValueId y = graph->addValue(Graph::kMain, name);
            graph->addNode({.name = name, .op = "Conv", .inputs = {x, w}, .outputs = {y}});
            x = y;
        }
        graph->main().outputs = {x};
        graph->seal();
        window.showPage(findPage("conv"));
        window.show();
        workspace.setDocument(makeDocument({.path = "m", .graph = graph}), {});
    }

    /// Once the jobs are done.
    template <class Part>
    Part& part(const char* name) {
        while (!workspace.jobs().idle()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
        window.grab();
        return dynamic_cast<Part&>(*window.findChild<QObject*>(name));
    }

    void type(const char* name, const char* text) {
        auto& field = part<QLineEdit>(name);
        field.selectAll();
        QTest::keyClicks(&field, text);
        QTest::keyClick(&field, Qt::Key_Return);
    }

    std::string step() { return part<QListWidget>("convSteps").currentItem()->text().toStdString(); }

    Workspace workspace;
    MainWindow window{workspace, {}};
};

TEST_F(ConvPageTest, TheChooserFollowsAndSetsTheSelection) {
    auto& chooser = part<QComboBox>("convChooser");
    EXPECT_EQ(chooser.currentIndex(), 0);
    workspace.select({.node = NodeId(1)});
    EXPECT_TRUE(chooser.currentText().startsWith("<b>second"));
    QTest::keyClick(&chooser, Qt::Key_Up);
    EXPECT_EQ(workspace.selection().node, NodeId(0));

    workspace.setDocument(makeDocument({.path = "m", .graph = test::sampleTrace().graph}), {});
    EXPECT_EQ(part<QLabel>("convEmpty").text(), "This model has no convolution");
    EXPECT_FALSE(chooser.isVisible());
}

TEST_F(ConvPageTest, AnEditedPlanOpensOnItsFirstCopyAndIsSteppedThrough) {
    type("planJson", R"({"expandDims": [1, 0]})");
    EXPECT_EQ(step(), "expandDims 1");
    auto& grids = part<ConvGrids>("convGrids");
    const QPointF corner = grids.boxOf({0, 0}).center();
    QMouseEvent move(QEvent::MouseMove, corner, corner, Qt::NoButton, {}, {});
    QApplication::sendEvent(&grids, &move);
    EXPECT_EQ(grids.links().lit, (std::vector<CellPlace>{{0, 0}, {1, 0}}));
    QTest::keyClick(&grids, Qt::Key_Right);
    EXPECT_EQ(step(), "expandDims 0");

    auto& player = part<QTimer>("convPlayer");
    player.setInterval(0);
    QTest::keyClick(&grids, Qt::Key_Space);
    while (player.isActive()) QApplication::processEvents();
    EXPECT_EQ(step(), "convolve");
}

TEST_F(ConvPageTest, AnIllegalPlanIsRefusedUntilAnotherIsChosen) {
    type("planJson", R"({"flattenDims": [0, 1, 2]})");
    EXPECT_TRUE(part<QLabel>("planRefused").isVisible());
    type("expandDims", "one");
    EXPECT_TRUE(part<QLabel>("planRefused").text().contains("expandDims cannot be 'one'"));
    auto& plans = part<QListWidget>("convPlans");
    ASSERT_GT(plans.count(), 1);
    plans.setCurrentRow(1);
    EXPECT_FALSE(part<QLabel>("planRefused").isVisible());
    EXPECT_TRUE(part<QLabel>("convOrigin").text().contains(plans.item(1)->text()));
}

}  // namespace
}  // namespace opscope::viewer
