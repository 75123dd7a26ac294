#include "tensor/tensor_page.h"

#include <cmath>

#include <gtest/gtest.h>

#include <QAbstractItemModelTester>
#include <QAction>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>
#include <QtTest/qtestkeyboard.h>
#include <QtTest/qtestmouse.h>

#include <opscope/analysis/compare/compare.h>
#include <opscope/base/file.h>
#include <opscope/formats/npy.h>

#include "sample.h"
#include "shell/document.h"
#include "shell/workspace.h"
#include "support/tensors.h"
#include "tensor/tensor_panel.h"

namespace opscope::viewer {
namespace {

using namespace test;

class TensorPageTest : public ::testing::Test {
protected:
    TensorPageTest() {
        for (const char* name : {"valueTable", "allTensors", "offeredTensors"}) {
            new QAbstractItemModelTester(view(name).model(), QAbstractItemModelTester::FailureReportingMode::Fatal,
                                         &page);
        }
        page.resize(900, 800);
        page.show();
    }

    void settle() {
        QApplication::processEvents();
        while (!workspace.jobs().idle()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
        page.grab();
    }

    void open(const Trace& trace, const Selection& selection = {}) {
        workspace.setDocument(
            makeDocument({.path = "m", .graph = trace.graph, .trace = std::make_shared<Trace>(trace)}), selection);
        settle();
    }

    void openWeight(const LazyTensor& weight) {
        auto graph = std::make_shared<Graph>();
        graph->main().outputs = {graph->addWeight(Graph::kMain, "<b>w", weight)};
        graph->seal();
        open({.graph = graph});
    }

    static void record(Trace& trace, ValueId value, const Tensor& tensor, Producer producer,
                       const Instance& instance = {}) {
        trace.values.push_back(
            {value, instance, producer, tensor.type(), tensor.shape(), computeStatistics(tensor), tensor});
    }

    /// The sample with x = 0..5, whose fused Add and Relu should give 0 2 4 3 5 7.
    static Trace faultyTrace() {
        Trace trace = sampleTrace();
        record(trace, trace.graph->main().inputs[0], iota({2, 3}), Producer::Input);
        record(trace, (*trace.graph)[kRelu].outputs[0], f32({2, 3}, {0, 2, 4, 3, 5.5, 7}), Producer::Backend);
        trace.judgements = judgeTrace(trace);
        return trace;
    }

    template <class Widget>
    Widget& part(const char* name) {
        return *static_cast<Widget*>(page.findChild<QObject*>(name));
    }
    QAbstractItemView& view(const char* name) { return part<QAbstractItemView>(name); }
    std::string label(const char* name) { return part<QLabel>(name).text().toStdString(); }
    std::string currentCell() { return view("valueTable").currentIndex().data().toString().toStdString(); }

    void trigger(const char* name) {
        part<QAction>(name).trigger();
        settle();
    }

    void clickRow(const char* name, int row) {
        QAbstractItemView& list = view(name);
        QTest::mouseClick(list.viewport(), Qt::LeftButton, {}, list.visualRect(list.model()->index(row, 0)).center());
        settle();
    }

    void clickMap(int layer, const Shape& index) {
        auto& map = part<HeatMap>("heatMap");
        const QPointF middle = map.rectOf(layer, index).center();
        QTest::mouseClick(&map, Qt::LeftButton, {}, {static_cast<int>(middle.x()), static_cast<int>(middle.y())});
        settle();
    }

    Workspace workspace;
    TensorPage page{workspace, nullptr};
};

TEST_F(TensorPageTest, KeepsTheMapTheTableAndTheIndexInStep) {
    openWeight(iota({2, 3, 4}));
    EXPECT_EQ(label("tensorTitle"), "<b>w");
    clickMap(0, {1, 2, 1});
    EXPECT_EQ(label("readout"), "[1, 2, 1] = 21");
    EXPECT_EQ(currentCell(), "21");
    QTest::keyClick(&view("valueTable"), Qt::Key_Right);
    EXPECT_EQ(part<QSpinBox>("index2").value(), 2);
    QTest::keyClick(&part<QSpinBox>("index0"), Qt::Key_Down);
    EXPECT_EQ(currentCell(), "10");
    QTest::keyClick(&part<QComboBox>("axis0"), Qt::Key_Down);  // Rows take axis 2, and columns axis 1.
    settle();
    EXPECT_EQ(view("valueTable").model()->index(3, 1).data().toString().toStdString(), "7");
}

TEST_F(TensorPageTest, OneNanAmongMillionsIsDrawnAndReached) {
    Tensor large(ElementType::Float16, {8, 300'000});
    large.set(5 * 300'000 + 234'567, NAN);
    openWeight(large);
    clickMap(0, {5, 234'567});
    EXPECT_EQ(label("readout"), "[5, 234567] = NaN");
    clickMap(0, {0, 0});
    trigger("firstNan");
    EXPECT_EQ(currentCell(), "NaN");
}

TEST_F(TensorPageTest, ANanHasNoSignAndTextStaysAsItIs) {
    openWeight(f32({}, {-NAN}));
    EXPECT_EQ(label("readout"), "[] = NaN");
    EXPECT_EQ(currentCell(), "NaN");
    Tensor complex(ElementType::Complex64, {1});
    std::fill_n(complex.mutableAs<float>().data(), 2, -NAN);
    openWeight(complex);
    EXPECT_EQ(currentCell(), "NaN+NaNi");
    openWeight(Tensor::fromStrings({1}, {"-nan"}));
    EXPECT_EQ(currentCell(), "'-nan'");
}

TEST_F(TensorPageTest, ShowsEveryTypeAndRank) {
    for (const ElementType type : allElementTypes()) {
        const Tensor tensor(type, {2, 1, 2, 2, 1, 2, 2});
        openWeight(tensor);
        EXPECT_EQ(currentCell(), formatElement(tensor, 0)) << toString(type);
    }
    openWeight(i64({}, {(1LL << 60) + 1}));
    EXPECT_EQ(label("readout"), "[] = 1152921504606846977");
    openWeight(f32({0, 3}, {}));
    EXPECT_EQ(label("tensorMessage"), "This tensor has no elements.");
}

TEST_F(TensorPageTest, OpensOnTheFaultBesideTheReferenceAndSavesTheDifference) {
    const std::string atFault = "[1, 1]   reference 5   backend 5.5   difference 0.5";
    for (const Selection& selection : {Selection{}, Selection{.node = kAdd}}) {
        open(faultyTrace(), selection);
        EXPECT_EQ(label("tensorTitle"), "relu_out");
        EXPECT_EQ(label("readout"), atFault);
    }
    clickMap(2, {0, 1});
    EXPECT_EQ(currentCell(), "0");
    trigger("largest");
    EXPECT_EQ(label("readout"), atFault);

    const TemporaryFolder folder;
    part<TensorPanel>("tensorPanel").save(QString::fromStdString(folder.file("d.npy")));
    settle();
    EXPECT_EQ(readFile(folder.file("d.npy")), encodeNpy(tensorOf(ElementType::Float64, {2, 3}, {0, 0, 0, 0, 0.5, 0})));
}

TEST_F(TensorPageTest, DoesNotCallAToleratedDifferenceRounding) {
    Trace trace = faultyTrace();
    trace.judgements = judgeTrace(trace, {.tolerances = {{.absolute = 1}}});
    open(trace, {.node = kRelu});
    EXPECT_EQ(label("tensorNote"), "Within the tolerance that replaced the rounding bound.");
}

TEST_F(TensorPageTest, DoesNotSaveOverTheModelsWeights) {
    const TemporaryFolder folder;
    const std::string weights = folder.file("bias.npy");
    writeFile(weights, "weights");
    std::string refusal;
    QObject::connect(&workspace.jobs(), &JobPool::failed, &page, [&](const Diagnostic& why) { refusal = why.cause; });
    workspace.setDocument(makeDocument({.path = "m", .graph = sampleTrace().graph, .sideFiles = {weights}}), {});
    settle();
    part<TensorPanel>("tensorPanel").save(QString::fromStdString(weights));
    settle();
    EXPECT_TRUE(contains(refusal, "would destroy"));
    EXPECT_EQ(readFile(weights), "weights");
}

TEST_F(TensorPageTest, ShowsAStableHloConstant) {
    auto graph = std::make_shared<Graph>();
    const ValueId result = graph->addValue(Graph::kMain, "cst");
    Node constant{.op = "constant", .outputs = {result}};
    constant.domain = "stablehlo";
    constant.attributes = {{"value", iota({2, 3})}};
    graph->addNode(std::move(constant));
    graph->main().outputs = {result};
    graph->seal();
    open({.graph = graph});
    ASSERT_EQ(label("tensorTitle"), "cst");
    clickMap(0, {1, 2});
    EXPECT_EQ(label("readout"), "[1, 2] = 5");
}

TEST_F(TensorPageTest, SharesTheSelection) {
    open(sampleTrace(), {.node = kAdd});
    EXPECT_EQ(label("tensorTitle"), "bias");
    clickRow("offeredTensors", 0);
    EXPECT_TRUE(contains(label("tensorMessage"), "--values all"));

    open(faultyTrace());
    QTest::keyClicks(&part<QLineEdit>("tensorFilter"), "weight");
    settle();
    ASSERT_EQ(view("allTensors").model()->rowCount(), 1);
    clickRow("allTensors", 0);
    ASSERT_TRUE(workspace.selection().value);
    EXPECT_EQ(workspace.document()->graph()[workspace.selection().value].name, "bias");
}

TEST_F(TensorPageTest, ListsEachInstanceOfAValue) {
    Trace trace = sampleTrace();
    for (int trip = 0; trip < 3; ++trip) {
        record(trace, (*trace.graph)[kNeg].outputs[0], f32({}, {10.0 * trip}), Producer::Reference, {{kAdd, trip}});
    }
    open(trace);
    clickRow("allTensors", 2);
    EXPECT_TRUE(contains(label("tensorDetail"), "iteration 2"));
    EXPECT_EQ(currentCell(), "20");
}

TEST_F(TensorPageTest, ACancelledReadCanBeTriedAgain) {
    open(faultyTrace());
    workspace.select({.value = workspace.document()->graph().main().inputs[0]});
    workspace.jobs().cancelAll();
    EXPECT_TRUE(contains(label("tensorMessage"), "Cancelled"));
    settle();
    clickRow("offeredTensors", 0);
    EXPECT_EQ(label("readout"), "[1, 1] = 4");
}

TEST_F(TensorPageTest, SaysWhyElementsAreMissing) {
    Trace trace = faultyTrace();
    trace.values.back().data = {};
    open(trace);
    EXPECT_TRUE(contains(label("tensorMessage"), "Only the statistics"));
    EXPECT_TRUE(contains(part<QWidget>("tensorSummary").accessibleDescription().toStdString(), "Max 7"));
    openWeight(LazyTensor::unavailable(ElementType::Float32, {2}, {.cause = "w.bin is missing", .remedy = "copy it"}));
    EXPECT_TRUE(contains(label("tensorMessage"), "w.bin is missing.\nTo fix it, copy it."));
}

}  // namespace
}  // namespace opscope::viewer
