#include "desktop.h"

#include <gtest/gtest.h>

#include <QAbstractButton>
#include <QApplication>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QSettings>
#include <QTableView>

#include <opscope/base/file.h>
#include <opscope/builder/graph_builder.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/trace/trace_file.h>

#include "graph/graph_canvas.h"
#include "shell/document.h"
#include "shell/main_window.h"
#include "shell/page.h"
#include "shell/theme.h"
#include "shell/workspace.h"
#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::viewer {
namespace {

using namespace test;

constexpr NodeId kDoubled{0};
constexpr NodeId kFlipped{2};

/// x[batch, 2] -> block/doubled (x + x) -> block/rectified -> flipped (Neg).
void saveModel(const std::string& path) {
    GraphBuilder b;
    ValueId x = b.input(ElementType::Float32, {Dim::symbol("batch"), 2}, "x");
    {
        const NameScope scope = b.scope("block");
        x = b.relu(b.add(x, x, "doubled"), "rectified");
    }
    b.output(b.neg(x, "flipped"));
    b.save(path);
}

class RealWindow : public ::testing::Test {
protected:
    static void TearDownTestSuite() { desktop.reset(); }

    void SetUp() override {
        if (const std::string program = Desktop::missingProgram(); !program.empty()) {
            GTEST_SKIP() << program << " is not installed, so the real window is not tested";
        }
        if (!desktop) {
            // Qt's file dialog has settings of its own.
            static const TemporaryFolder configuration;
            qputenv("XDG_CONFIG_HOME", configuration.path().c_str());
            desktop = std::make_unique<Desktop>();
            applyTheme(false);
        }
        saveModel(path);
        settings = std::make_unique<QSettings>(QString::fromStdString(folder.file("viewer.ini")), QSettings::IniFormat);
        workspace = std::make_unique<Workspace>();
        window = std::make_unique<MainWindow>(*workspace, WindowOptions{Preferences(settings.get()), buildPath("bin")});
        window->show();
        desktop->focus(*window);
    }

    /// Waits for `condition`, and for the work that follows from it.
    void await(const std::string& what, const std::function<bool()>& condition) {
        desktop->waitUntil(what, [&] { return workspace->jobs().idle() && condition(); });
    }

    void open() {
        workspace->open(path);
        await("the graph", [this] { return canvas().scene() != nullptr; });
    }

    template <class Widget>
    Widget& part(const char* name = nullptr) {
        Widget* widget = window->findChild<Widget*>(name);
        if (widget == nullptr) fail(std::string("the window has no ") + (name != nullptr ? name : "such widget"));
        return *widget;
    }
    GraphCanvas& canvas() { return part<GraphCanvas>(); }
    const Document& document() { return *workspace->document(); }

    QWidget& awaitDialog() {
        await("a dialog", [] { return QApplication::activeModalWidget() != nullptr; });
        QWidget& dialog = *QApplication::activeModalWidget();
        desktop->focus(dialog);
        return dialog;
    }

    void closeDialogWith(const QString& keys) {
        desktop->press(keys);
        desktop->waitUntil("the dialog to close", [] { return QApplication::activeModalWidget() == nullptr; });
        desktop->focus(*window);
    }

    void typeInto(QLineEdit& field, const std::string& text) {
        desktop->waitUntil("the field to get the keyboard", [&] { return field.hasFocus(); });
        desktop->type(QString::fromStdString(text));
        await("the text " + text, [&] { return field.text().toStdString() == text; });
    }

    void fill(const char* name, const std::string& text) {
        desktop->click(part<QLineEdit>(name));
        typeInto(part<QLineEdit>(name), text);
    }

    QRectF onScreen(const Selection& selection) {
        return canvas().toScreen(canvas().scene()->layout[boxOf(*canvas().scene(), selection)].rect);
    }
    bool inView(NodeId node) { return QRectF(canvas().rect()).contains(onScreen({.node = node})); }
    GroupId block() { return document().hierarchy.groupOf(kDoubled); }
    bool blockIsOpen() { return canvas().scene()->open[block().index()]; }

    void closeAllGroups() {
        desktop->press("ctrl+shift+e");
        await("the groups to close", [this] { return !blockIsOpen(); });
    }

    void awaitRun() {
        await("the run", [this] { return document().trace()->run || part<QLabel>("error").isVisible(); });
        if (!document().trace()->run) fail(part<QLabel>("error").text().toStdString());
    }

    static inline std::unique_ptr<Desktop> desktop;
    TemporaryFolder folder;
    std::string path = folder.file("model.opscope");
    std::unique_ptr<QSettings> settings;
    std::unique_ptr<Workspace> workspace;
    std::unique_ptr<MainWindow> window;
};

TEST_F(RealWindow, OpensTheFileTypedIntoTheDialog) {
    ASSERT_EQ(QApplication::platformName().toStdString(), "xcb");
    desktop->press("ctrl+o");
    awaitDialog();
    // The list of completions would take the keyboard whenever it happened to be ready.
    part<QLineEdit>("fileNameEdit").setCompleter(nullptr);
    typeInto(part<QLineEdit>("fileNameEdit"), path);
    closeDialogWith("Return");
    await("the graph", [this] { return canvas().scene() != nullptr; });
    EXPECT_EQ(document().model.path, path);
    EXPECT_TRUE(contains(window->windowTitle().toStdString(), "model.opscope"));
}

TEST_F(RealWindow, AClickOpensAnExample) {
    desktop->click(part<QAbstractButton>("cnn"));
    await("the graph", [this] { return canvas().scene() != nullptr; });
    EXPECT_EQ(document().graph().main().name, "small-resnet");
}

TEST_F(RealWindow, ADoubleClickExpandsAGroupAndAClickSelectsInsideIt) {
    open();
    closeAllGroups();
    desktop->click(canvas(), onScreen({.group = block()}).center().toPoint(), 2);
    await("the group to open", [this] { return blockIsOpen(); });
    await("the node to be in view", [this] { return inView(kDoubled); });
    desktop->click(canvas(), onScreen({.node = kDoubled}).center().toPoint());
    await("a node to be selected", [this] { return static_cast<bool>(workspace->selection().node); });
    EXPECT_EQ(workspace->selection().node, kDoubled);
}

TEST_F(RealWindow, SearchRevealsANodeInsideAClosedGroup) {
    open();
    closeAllGroups();
    desktop->press("ctrl+f");
    typeInto(part<QLineEdit>("search"), "doubled");
    desktop->press("Return");
    await("the group to open", [this] { return blockIsOpen(); });
    EXPECT_EQ(workspace->selection().node, kDoubled);
    await("the node to be in view", [this] { return inView(kDoubled); });
}

TEST_F(RealWindow, RunsWithATypedSizeAndReloadsKeepingTheSelection) {
    open();
    workspace->select({.node = kFlipped});
    desktop->press("ctrl+r");
    awaitDialog();
    fill("dim:batch", "6");
    closeDialogWith("Return");
    awaitRun();
    EXPECT_EQ(findValue(*document().trace(), document().graph()[kFlipped].outputs[0])->shape, (Shape{6, 2}));
    EXPECT_EQ(workspace->selection().node, kFlipped);

    desktop->press("F5");
    desktop->click(*dynamic_cast<QMessageBox&>(awaitDialog()).button(QMessageBox::Discard));
    await("the reload", [this] { return !document().trace()->run; });
    EXPECT_EQ(workspace->selection().node, kFlipped);
}

TEST_F(RealWindow, InspectsATensorOfARunOnInputsFromAFile) {
    const Tensor x = Tensor::fromInts(ElementType::Float32, {2, 2}, Ints{1, -2, 7, 3});
    writeNpz(folder.file("x.npz"), std::vector<NamedTensor>{{"x", x}});
    open();
    desktop->click(part<QAbstractButton>("run"));
    awaitDialog();
    part<QWidget>("inputs").setFocus();
    desktop->press("Down");
    await("the field for the file", [this] { return part<QLineEdit>("file").isEnabled(); });
    fill("file", folder.file("x.npz"));
    closeDialogWith("Return");
    awaitRun();

    desktop->press("ctrl+f");
    typeInto(part<QLineEdit>("search"), "flipped");
    desktop->press("Return");
    await("the match", [this] { return !workspace->selection().empty(); });
    desktop->press(QString("ctrl+%1").arg(findPage("tensor") + 1));
    await("the table of values", [this] {
        const auto* table = window->findChild<QTableView*>("valueTable");
        return table != nullptr && table->isVisible() && table->model()->rowCount() == 2;
    });
    auto& table = part<QTableView>("valueTable");
    const QModelIndex cell = table.model()->index(1, 0);
    EXPECT_EQ(cell.data().toDouble(), -14);  // -relu(7 + 7)
    desktop->click(*table.viewport(), table.visualRect(cell).center());
    await("the cell's readout", [this] { return part<QLabel>("readout").text().contains("-14"); });
}

}  // namespace
}  // namespace opscope::viewer
