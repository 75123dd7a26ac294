#include <cmath>
#include <thread>

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <QAction>
#include <QApplication>
#include <QComboBox>
#include <QDialog>
#include <QDropEvent>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QSettings>
#include <QSplitter>
#include <QUrl>
#include <QtTest/qtestmouse.h>

#include <opscope/base/file.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/trace/trace_file.h>

#include "diff/diff_page.h"
#include "graph/graph_canvas.h"
#include "panes/rows.h"
#include "picture/export_dialog.h"
#include "run/runner.h"
#include "sample.h"
#include "shell/document.h"
#include "shell/files_read.h"
#include "shell/main_window.h"
#include "shell/reloader.h"
#include "shell/theme.h"
#include "shell/workspace.h"
#include "support/paths.h"
#include "support/small_model.h"
#include "support/tensors.h"

namespace opscope::viewer {
namespace {

using namespace test;

constexpr NodeId kGate{2};
constexpr NodeId kScores{4};

/// A chain of Relus with these names. "block/a" lies in the scope "block".
Trace chain(std::initializer_list<std::string> names, const Dims& dims = {2}) {
    GraphBuilder b;
    ValueId x = b.input(ElementType::Float32, dims, "x");
    for (const std::string& name : names) {
        if (const std::size_t slash = name.find('/'); slash != std::string::npos) {
            const NameScope scope = b.scope(name.substr(0, slash));
            x = b.relu(x, name.substr(slash + 1));
        } else {
            x = b.relu(x, name);
        }
    }
    b.output(x);
    return {b.graph()};
}

class Application : public ::testing::Test {
protected:
    Application() { restart(); }

    void restart() {
        if (window) window->close();
        window.reset();
        workspace = std::make_unique<Workspace>();
        window = std::make_unique<MainWindow>(*workspace, WindowOptions{Preferences(&settings), buildPath("bin")});
        window->show();
    }

    template <class Condition>
    void waitUntil(const Condition& condition) {
        while (!condition()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
        QApplication::processEvents();
    }
    void settle() {
        waitUntil([this] { return workspace->jobs().idle(); });
    }

    void open(const Trace& trace, const std::string& node = {}) {
        saveTrace(trace, path);
        workspace->open(path, node);
        settle();
    }

    void run(const RunRequest& request) {
        window->runner().start(request);
        settle();
    }

    void trigger(const QString& text) {
        for (QAction* action : window->findChildren<QAction*>()) {
            if (action->text().remove(u'&') == text) action->trigger();
        }
        settle();
    }

    /// Answers the question about an unsaved run. Returns whether it was being asked.
    bool answer(QMessageBox::StandardButton button) {
        for (QMessageBox* question : window->findChildren<QMessageBox*>("unsavedRun")) {
            if (!question->isVisible()) continue;
            question->button(button)->click();
            settle();
            return true;
        }
        return false;
    }

    template <class Widget>
    Widget& part(const char* name) {
        return *window->findChild<Widget*>(name);
    }
    std::string said(const char* bar) {
        return part<QLabel>(bar).isVisible() ? part<QLabel>(bar).text().toStdString() : "";
    }
    const Document& document() { return *workspace->document(); }
    const ObservedValue& observed(ValueId value) { return *findValue(*document().trace(), value); }
    ValueId input() { return document().graph().main().inputs.at(0); }

    static RunRequest faulty(bool compare, const std::string& fault) {
        return {.compare = compare, .backend = faultyPlugin(), .backendOptions = "fault=" + fault};
    }

    SmallModel small;
    TemporaryFolder folder;
    std::string path = folder.file("a & b.opscope");
    QSettings settings{QString::fromStdString(folder.file("viewer.ini")), QSettings::IniFormat};
    std::unique_ptr<Workspace> workspace;
    std::unique_ptr<MainWindow> window;
};

TEST_F(Application, TheDialogsSizesAndSeedReachTheRunWhichKeepsTheSelection) {
    open({small.graph}, "gate");
    trigger("Run…");
    part<QLineEdit>("dim:batch").setText("7");
    part<QLineEdit>("seed").setText("5");
    part<QPushButton>("start").click();
    settle();
    ASSERT_TRUE(document().trace()->run) << said("error");
    EXPECT_EQ(document().trace()->run->seed, 5U);
    EXPECT_EQ(observed(small.result(4)).shape, (Shape{7, 4}));
    EXPECT_EQ(workspace->selection().node, kGate);
    EXPECT_TRUE(workspace->replacedSameModel());
    EXPECT_TRUE(contains(said("notice"), "seed 5"));
    const Tensor sum = observed(small.result(1)).data.load();
    EXPECT_NEAR(observed(small.result(2)).data.load().get(9), 1 / (1 + std::exp(-sum.get(9))), 1e-6);
}

TEST_F(Application, AnUnnamedDimensionIsSetThroughItsInputsShape) {
    open(chain({"a"}, {Dim(), 2}));
    trigger("Run…");
    part<QLineEdit>("shape:x").setText("9, 2");
    part<QPushButton>("start").click();
    settle();
    ASSERT_EQ(said("error"), "");
    EXPECT_EQ(observed(input()).shape, (Shape{9, 2}));
}

TEST_F(Application, TheDialogRefusesToCompareTheReferenceWithItself) {
    open({small.graph});
    trigger("Compare…");
    part<QComboBox>("backend").setCurrentIndex(0);
    EXPECT_FALSE(part<QPushButton>("start").isEnabled());
    EXPECT_TRUE(contains(said("obstacle"), "other than the reference"));
}

TEST_F(Application, TheBackendAndOptionsThatATraceNamesAreNeverRun) {
    Trace trace = runGraph(small.graph, small.feeds);
    trace.run->backend = faultyPlugin();
    trace.run->options = {{"fault", "crash"}};
    open(trace);
    trigger("Reload");
    trigger("Run…");
    EXPECT_EQ(part<QComboBox>("backend").findText("faulty", Qt::MatchContains), -1);
    EXPECT_TRUE(part<QLineEdit>("backendOptions").text().isEmpty());
    part<QPushButton>("start").click();
    settle();
    EXPECT_EQ(document().trace()->run->backend, "reference") << said("error");
    EXPECT_EQ(dlopen(faultyPlugin().c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr);
}

TEST_F(Application, InputsComeFromAFileOrTheRunShownOnlyWhenAskedFor) {
    open({small.graph});
    const Tensor given = small.feeds[0].second.tensor;
    writeNpz(folder.file("in.npz"), std::vector<NamedTensor>{{"x", given}});
    run({.source = InputSource::File, .inputsFile = folder.file("in.npz")});
    EXPECT_TRUE(same(observed(input()).data.load(), given));
    run({.record = Record::Statistics, .source = InputSource::Trace});
    EXPECT_TRUE(same(observed(input()).data.load(), given));
    EXPECT_FALSE(observed(small.result(2)).data);
    run({});
    EXPECT_FALSE(same(observed(input()).data.load(), given));
}

TEST_F(Application, AComparisonFindsThePlantedFaultAndCanBeSaved) {
    open({small.graph});
    run(faulty(true, "scale"));
    EXPECT_EQ(document().verdicts[kGate.index()], Verdict::Fault);
    EXPECT_EQ(workspace->selection().node, kGate);
    EXPECT_EQ(dlopen(faultyPlugin().c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr) << "the plugin is in this process";

    window->runner().saveTrace(folder.file("saved.opscope"));
    settle();
    const Trace saved = readTrace(folder.file("saved.opscope"));
    EXPECT_EQ(nodeVerdicts(saved)[kGate.index()], Verdict::Fault);
    EXPECT_TRUE(same(findValue(saved, small.result(2))->data.load(), observed(small.result(2)).data.load()));

    const std::string before = readFile(path);
    window->runner().saveTrace(path);
    settle();
    EXPECT_TRUE(contains(said("error"), "would destroy"));
    EXPECT_EQ(readFile(path), before);
}

TEST_F(Application, AReloadAsksBeforeDroppingARun) {
    open({small.graph});
    run({});
    trigger("Reload");
    ASSERT_TRUE(answer(QMessageBox::Cancel));
    EXPECT_TRUE(document().trace()->run);
    trigger("Reload");
    ASSERT_TRUE(answer(QMessageBox::Discard));
    EXPECT_FALSE(document().trace()->run);
    trigger("Reload");
    EXPECT_FALSE(answer(QMessageBox::Cancel));
}

TEST_F(Application, QuittingWaitsUntilTheRunIsSavedOrDiscarded) {
    const auto quitSavingAs = [this](const std::string& file) {
        trigger("Quit");
        ASSERT_TRUE(answer(QMessageBox::Save));
        QFileDialog* dialog = window->findChildren<QFileDialog*>().back();
        emit dialog->fileSelected(QString::fromStdString(file));
        dialog->reject();
        settle();
    };
    open({small.graph});
    run({});
    quitSavingAs(folder.file("absent/run.opscope"));
    EXPECT_TRUE(window->isVisible());
    quitSavingAs(folder.file("run.opscope"));
    EXPECT_FALSE(window->isVisible());
    EXPECT_TRUE(readTrace(folder.file("run.opscope")).run);

    restart();
    open({small.graph});
    run({});
    trigger("Quit");
    ASSERT_TRUE(answer(QMessageBox::Discard));
    EXPECT_FALSE(window->isVisible());
}

TEST_F(Application, APictureIsNotWrittenOverTheModel) {
    path = folder.file("model.svg");
    open({small.graph});
    const std::string before = readFile(path);
    exportPicture(*window, *workspace, path);
    settle();
    EXPECT_TRUE(contains(said("error"), "would destroy"));
    EXPECT_EQ(readFile(path), before);
}

TEST_F(Application, NothingIsSavedOverTheOtherModelTheOriginalOrARunsInputs) {
    const std::string other = folder.file("other.svg");
    const std::string original = folder.file("original.svg");
    const std::string inputs = folder.file("in.npz");
    saveTrace({small.graph}, other);
    saveTrace({small.graph}, original);
    writeNpz(inputs, std::vector<NamedTensor>{{"x", small.feeds[0].second.tensor}});
    workspace->setOriginal(path, original);
    open({small.graph});
    window->showDiffPage().compareWith(other);
    settle();
    run({.source = InputSource::File, .inputsFile = inputs});
    ASSERT_EQ(said("error"), "");

    int refusals = 0;
    const QObject listener;
    QObject::connect(&workspace->jobs(), &JobPool::failed, &listener,
                     [&](const Diagnostic& why) { refusals += contains(why.cause, "would destroy") ? 1 : 0; });
    for (const std::string& file : {other, original, inputs}) {
        const std::string before = readFile(file);
        window->runner().saveTrace(file);
        exportPicture(*window, *workspace, file);
        settle();
        EXPECT_EQ(std::exchange(refusals, 0), 2) << file;
        EXPECT_EQ(readFile(file), before) << file;
    }

    // They are nothing to another document.
    path = folder.file("next.opscope");
    open(chain({"a"}));
    for (const std::string& file : {other, original, inputs}) {
        window->runner().saveTrace(file);
        settle();
        EXPECT_EQ(readTrace(file).graph->nodes.size(), 1U) << file;
    }
}

TEST_F(Application, AFileRewrittenBeforeItsDocumentIsShownIsNoticed) {
    Workspace own;
    bool rewrite = true;
    bool noticed = false;
    // Connected first, so this comes after the reading and before the reloader hears of it.
    QObject::connect(&own, &Workspace::documentChanged, [&] {
        if (rewrite) saveTrace(chain({"a", "b"}), path);
    });
    Reloader reloader(own, [&] { noticed = true; });
    const auto loaded = [&] { return own.jobs().idle(); };
    saveTrace(chain({"a"}), path);
    own.open(path);
    waitUntil(loaded);
    ASSERT_TRUE(reloader.stale());
    waitUntil([&] { return noticed; });
    for (const bool again : {true, false}) {
        rewrite = again;
        reloader.reload();
        waitUntil(loaded);
        EXPECT_EQ(reloader.stale(), again);
    }
}

TEST(LoadWatch, SeesTheModelOrItsWeightsChangeDuringTheReading) {
    const TemporaryFolder folder;
    const Model model{.path = folder.file("model"), .sideFiles = {folder.file("weights")}};
    for (const std::string& file : filesOf(model)) writeFile(file, "old");
    for (const std::string& file : filesOf(model)) {
        const LoadWatch watch(model.path);
        EXPECT_EQ(watch.stampsAtStart(model), stampsOf(model));
        std::this_thread::sleep_for(std::chrono::milliseconds(30));  // File times lag by up to a tick of the kernel.
        writeFile(file, "newer");
        EXPECT_NE(watch.stampsAtStart(model), stampsOf(model)) << file;
    }
}

TEST(Inspector, GivesAFusedOpTheWholeWidth) {
    const auto trace = std::make_shared<const Trace>(comparedSample(Verdict::Ok, Verdict::Ok));
    const Rows rows = inspectorRows(*makeDocument({.graph = trace->graph, .trace = trace}), {.node = kAdd});
    ASSERT_EQ(rows.back().link.node, kRelu);
    EXPECT_EQ(rows.back().kind, RowKind::Item);
}

TEST_F(Application, AReloadKeepsTheSameNodeExpanded) {
    const auto gelus = [](std::initializer_list<std::string> names) {
        Graph graph = *chain(names).graph;
        for (Node& node : graph.nodes) {
            node.domain = "com.microsoft";
            node.op = "FastGelu";
            node.version = 1;
        }
        return Trace{std::make_shared<const Graph>(std::move(graph))};
    };
    auto* canvas = window->findChild<GraphCanvas*>();
    const auto expanded = [&](NodeId node) {
        const Layout& layout = canvas->scene()->layout;
        return layout[layout.boxOf(node)].kind == BoxKind::Frame;
    };
    open(gelus({"a", "b"}));
    emit canvas->expansionToggled(NodeId(0));
    settle();
    ASSERT_TRUE(expanded(NodeId(0)));
    saveTrace(gelus({"new", "a", "b"}), path);
    trigger("Reload");
    EXPECT_FALSE(expanded(NodeId(0)));
    EXPECT_TRUE(expanded(NodeId(1)));
}

TEST(Inspector, GivesNoIterationInsideABranch) {
    auto trace = std::make_shared<Trace>(comparedSample(Verdict::Ok, Verdict::Fault));
    Graph graph = *trace->graph;
    graph[kAdd].op = "If";
    trace->graph = std::make_shared<const Graph>(std::move(graph));
    trace->judgements.back().instance = {{kAdd, 0}};
    std::string place;
    for (const Row& row : inspectorRows(*makeDocument({.graph = trace->graph, .trace = trace}), {.node = kNeg})) {
        if (row.text == "In") place = row.detail;
    }
    EXPECT_EQ(place, "If 'add' (#0)");
}

TEST_F(Application, ACrashIsAFindingAtItsNode) {
    open({small.graph}, "scores");
    run(faulty(false, "crash"));
    EXPECT_EQ(document().finding.headline, "Crashed");
    EXPECT_EQ(document().finding.node, kGate);
    EXPECT_EQ(workspace->selection().node, kScores);
}

TEST_F(Application, AHungRunShowsItsProgressAndCanBeCancelled) {
    open({small.graph});
    window->runner().start(faulty(false, "hang"));
    waitUntil([this] { return workspace->jobs().activity().contains(" – "); });
    part<QAbstractButton>("cancel").click();
    EXPECT_TRUE(workspace->jobs().idle());
    EXPECT_FALSE(document().trace()->run);
    EXPECT_EQ(said("error"), "");
}

TEST_F(Application, WhatCannotRunIsAnErrorInTheWindow) {
    open({small.graph});
    const std::pair<RunRequest, const char*> cases[] = {
        {{.backend = "nosuch"}, "'nosuch'"},
        {{.backend = path}, "cannot load the plugin"},
        {{.backendOptions = "fast"}, "'fast' has no value"},
        {{.source = InputSource::File, .inputsFile = folder.file("absent.npz")}, "absent.npz"},
        {{.compare = true}, "nothing was checked"}};
    for (const auto& [request, named] : cases) {
        run(request);
        EXPECT_TRUE(contains(said("error"), named));
        EXPECT_FALSE(document().trace()->run);
    }
}

TEST_F(Application, AChangedFilePromptsAReloadWhichFollowsTheSelectionByName) {
    open(chain({"a", "b"}), "b");
    saveTrace(chain({"new", "a", "b"}), path);
    run({});
    EXPECT_TRUE(contains(said("error"), "has changed"));
    waitUntil([this] { return !said("changed").empty(); });
    trigger("Reload");
    EXPECT_EQ(workspace->selection().node, NodeId(2));
    EXPECT_TRUE(workspace->replacedSameModel());
    EXPECT_EQ(said("changed"), "");

    saveTrace(chain({"new", "a", "c"}), path);
    trigger("Reload");
    EXPECT_TRUE(workspace->selection().empty());
}

TEST_F(Application, AReloadFollowsAValueAndAGroup) {
    const auto reloadAs = [this](const Trace& trace) {
        saveTrace(trace, path);
        trigger("Reload");
    };
    open(chain({"q/a", "q/b", "end"}));
    workspace->select({.group = document().hierarchy.groupOf(NodeId(0))});
    reloadAs(chain({"p/a", "p/b", "q/a", "q/b", "end"}));
    EXPECT_EQ(workspace->selection().group, document().hierarchy.groupOf(NodeId(2)));
    workspace->select({.value = document().graph()[NodeId(4)].outputs[0]});
    reloadAs(chain({"end"}));
    EXPECT_EQ(workspace->selection().value, document().graph()[NodeId(0)].outputs[0]);
}

TEST_F(Application, ADroppedFileOpensAndIsOfferedAtTheNextStart) {
    saveTrace({small.graph}, path);
    QMimeData data;
    data.setUrls({QUrl::fromLocalFile(QString::fromStdString(path))});
    QDragEnterEvent enter(QPoint(300, 300), Qt::CopyAction, &data, Qt::LeftButton, {});
    QDropEvent drop({300, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(window.get(), &enter);
    QApplication::sendEvent(window.get(), &drop);
    settle();
    ASSERT_TRUE(workspace->document());
    EXPECT_FALSE(workspace->replacedSameModel());

    restart();
    part<QAbstractButton>("recent").click();
    settle();
    ASSERT_TRUE(workspace->document());
    EXPECT_EQ(document().model.path, path);
    EXPECT_EQ(Preferences(&settings).recentFiles(), std::vector{path});
}

TEST_F(Application, GeometrySplittersAndThemeAreRemembered) {
    const auto splitter = [this] {
        return part<QWidget>("body").findChild<QSplitter*>({}, Qt::FindDirectChildrenOnly);
    };
    open({small.graph});
    const int before = splitter()->sizes().at(0);
    QWidget* handle = splitter()->handle(1);
    QTest::mousePress(handle, Qt::LeftButton, {}, {0, 50});
    QMouseEvent move(QEvent::MouseMove, QPointF(-20, 50), handle->mapToGlobal(QPointF(-20, 50)), Qt::NoButton,
                     Qt::LeftButton, {});
    QApplication::sendEvent(handle, &move);
    QTest::mouseRelease(handle, Qt::LeftButton, {}, {0, 50});
    const QList<int> sizes = splitter()->sizes();
    ASSERT_NE(sizes.at(0), before);
    const QSize size = window->size();
    window->resize(780, 540);  // The offscreen platform's screen is small, and a restored window is made to fit it.
    const int height = window->height();
    EXPECT_EQ(Preferences(&settings).dark(), std::nullopt);
    trigger("Dark Theme");
    applyTheme(false);

    restart();
    EXPECT_EQ(window->height(), height);
    window->resize(size);
    open({small.graph});
    EXPECT_EQ(splitter()->sizes(), sizes);
    EXPECT_EQ(Preferences(&settings).dark(), true);
}

TEST_F(Application, EachExampleOpensAndRunsAndIsNoRecentFile) {
    for (const char* name : {"cnn", "attention"}) {
        part<QAbstractButton>(name).click();
        settle();
        ASSERT_TRUE(workspace->document()) << said("error");
        EXPECT_EQ(document().fileName(), name + std::string(".opscope"));
        run({});
        ASSERT_EQ(said("error"), "");
        EXPECT_EQ(document().trace()->run->outcome, Outcome::Finished);
    }
    EXPECT_TRUE(Preferences(&settings).recentFiles().empty());
}

}  // namespace
}  // namespace opscope::viewer
