#include <gtest/gtest.h>

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QFile>
#include <QLabel>
#include <QLineEdit>
#include <QListView>
#include <QTextBlock>
#include <QTreeView>
#include <QtTest/qtestkeyboard.h>
#include <QtTest/qtestmouse.h>
#include <QtTest/qtestsystem.h>

#include <opscope/base/file.h>

#include "graph/graph_canvas.h"
#include "panes/editor.h"
#include "panes/rows.h"
#include "panes/source_view.h"
#include "sample.h"
#include "shell/document.h"
#include "shell/main_window.h"
#include "shell/page.h"
#include "shell/workspace.h"
#include "support/tensors.h"

namespace opscope::viewer {
namespace {

using namespace test;

/// A chain through each of `layers`, which holds the scopes "a" and "b" of two nodes each, such as "one.b.1".
Trace layered(std::initializer_list<std::string> layers) {
    auto graph = std::make_shared<Graph>();
    Provenance& provenance = graph->provenance;
    ValueId x = graph->addInput(Graph::kMain, "x", Type::fixed(ElementType::Float32, Shape{2}));
    for (const std::string& layer : layers) {
        for (const std::string name : {"a.0", "a.1", "b.0", "b.1"}) {
            const ScopeId scope = provenance.childScope(provenance.childScope(0, layer), name.substr(0, 1));
            const ValueId read = std::exchange(x, graph->addValue(Graph::kMain, ""));
            graph->addNode({.name = layer + '.' + name,
                            .op = "Abs",
                            .inputs = {read},
                            .outputs = {x},
                            .debug = provenance.add({.scope = scope})});
        }
    }
    graph->main().outputs = {x};
    graph->seal();
    return {.graph = graph};
}

class Navigation : public ::testing::Test {
protected:
    Navigation() {
        for (QAbstractItemModel* model : {tree.model(), matches.model()}) {
            new QAbstractItemModelTester(model, QAbstractItemModelTester::FailureReportingMode::Fatal, &window);
        }
        window.show();
        window.activateWindow();
        EXPECT_TRUE(QTest::qWaitForWindowActive(&window));
    }

    void finishJobs() {
        do {
            QApplication::processEvents(workspace.jobs().idle() ? QEventLoop::AllEvents
                                                                : QEventLoop::WaitForMoreEvents);
        } while (!workspace.jobs().idle());
        QApplication::processEvents();  // Widgets that the last job showed get their sizes.
    }

    std::shared_ptr<const Document> documentOf(const Trace& trace) {
        return makeDocument({.path = "net.opscope",
                             .graph = trace.graph,
                             .trace = std::make_shared<Trace>(trace),
                             .sources = {.roots = {folder.file("")}}});
    }

    void show(const Trace& trace, const Selection& selection = {}) {
        workspace.setDocument(documentOf(trace), selection);
        finishJobs();
    }

    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        QTest::keyClick(QApplication::focusWidget(), key, modifiers);
        finishJobs();
    }

    void click(QWidget* widget, const QPoint& at = {}, Qt::MouseButton button = Qt::LeftButton) {
        QTest::mouseClick(widget, button, {}, at);
        finishJobs();
    }

    QWidget* named(const char* name) { return window.findChild<QWidget*>(name); }
    const Layout& layout() { return canvas.scene()->layout; }
    bool hasOwnBox(std::size_t node) { return layout()[layout().boxOf(NodeId(node))].kind == BoxKind::Node; }
    QModelIndex scope(int row, const QModelIndex& parent = {}) { return tree.model()->index(row, 0, parent); }

    TemporaryFolder folder;
    Workspace workspace;
    MainWindow window{workspace};
    GraphCanvas& canvas = *window.findChild<GraphCanvas*>();
    QTreeView& tree = *window.findChild<QTreeView*>("scopes");
    QListView& matches = *window.findChild<QListView*>("matches");
};

TEST_F(Navigation, SearchRevealsMatchesInsideClosedGroups) {
    show(layered({"one", "two"}));
    press(Qt::Key_E, Qt::ControlModifier | Qt::ShiftModifier);
    ASSERT_FALSE(hasOwnBox(6));
    press(Qt::Key_F, Qt::ControlModifier);
    QTest::keyClicks(QApplication::focusWidget(), "two.b flat");
    finishJobs();
    EXPECT_EQ(matches.model()->rowCount(), 0);
    for (int i = 0; i < 5; ++i) QTest::keyClick(QApplication::focusWidget(), Qt::Key_Backspace);
    press(Qt::Key_Return);  // Before the matches have arrived.
    EXPECT_EQ(workspace.selection().node, NodeId(6));
    EXPECT_TRUE(hasOwnBox(6) && !hasOwnBox(0) && matches.isVisible());
    press(Qt::Key_Down);
    EXPECT_EQ(workspace.selection().node, NodeId(7));
    press(Qt::Key_Down);
    EXPECT_EQ(workspace.selection().node, NodeId(6));
    press(Qt::Key_Escape);
    EXPECT_TRUE(canvas.hasFocus() && tree.isVisible());
}

TEST_F(Navigation, TreeAndBreadcrumbKeepInStepWithTheGraph) {
    show(layered({"one", "two"}));
    press(Qt::Key_E, Qt::ControlModifier | Qt::ShiftModifier);
    EXPECT_FALSE(tree.isExpanded(scope(1)));
    EXPECT_TRUE(contains(scope(1).data(Qt::ToolTipRole).toString().toStdString(), "4 nodes\nRepeat 2 of 2"));
    workspace.reveal({.node = NodeId(7)});
    finishJobs();
    EXPECT_EQ(tree.currentIndex(), scope(1, scope(1)));

    const Hierarchy& hierarchy = workspace.document()->hierarchy;
    click(named("breadcrumb"), {named("breadcrumb")->fontMetrics().horizontalAdvance("net.opscope") + 26, 15});
    ASSERT_TRUE(workspace.selection().group);
    EXPECT_EQ(hierarchy[workspace.selection().group].name, "two");
    tree.collapse(scope(1));
    finishJobs();
    EXPECT_FALSE(hasOwnBox(7));
    click(tree.viewport(), tree.visualRect(scope(0)).center());
    EXPECT_EQ(hierarchy[workspace.selection().group].name, "one");
    press(Qt::Key_F8);
    EXPECT_FALSE(tree.isVisible());
}

TEST_F(Navigation, GoesBackAndForward) {
    show(sampleTrace(), {.node = kAdd});
    workspace.select({.node = kRelu});
    workspace.select({});
    press(Qt::Key_Left, Qt::AltModifier);
    EXPECT_EQ(workspace.selection().node, kRelu);
    click(&canvas, {}, Qt::BackButton);
    EXPECT_EQ(workspace.selection().node, kAdd);
    press(Qt::Key_Right, Qt::AltModifier);
    EXPECT_EQ(workspace.selection().node, kRelu);
    press(Qt::Key_Left, Qt::AltModifier);
    workspace.select({.node = kNeg});
    press(Qt::Key_Right, Qt::AltModifier);
    EXPECT_EQ(workspace.selection().node, kNeg);
}

TEST_F(Navigation, KeysChangeTheLayout) {
    show(sampleTrace());
    const auto lines = [this] { return layout()[layout().boxOf(kAdd)].lines.size(); };
    const std::size_t atFirst = lines();
    press(Qt::Key_I, Qt::ControlModifier);
    EXPECT_EQ(lines(), atFirst - 1);
    press(Qt::Key_U, Qt::ControlModifier);
    EXPECT_EQ(lines(), atFirst);
    press(Qt::Key_K, Qt::ControlModifier);
    EXPECT_EQ(layout().direction, Direction::Right);
    press(Qt::Key_L);
    EXPECT_FALSE(layout()[layout().boxOf(kAdd)].parent);
    canvas.zoomBy(2, {});
    press(Qt::Key_Backspace);
    EXPECT_NEAR(canvas.zoom(), 1, 1e-9);
}

TEST_F(Navigation, AReloadKeepsOpenGroupsByPathAndTheView) {
    show(layered({"one", "two"}));
    press(Qt::Key_E, Qt::ControlModifier | Qt::ShiftModifier);
    workspace.reveal({.node = NodeId(7)});
    finishJobs();
    canvas.zoomBy(1.5, {100, 100});
    const QRectF before = canvas.toScreen({0, 0, 100, 100});
    workspace.replaceDocument(documentOf(layered({"new", "one", "two"})), {});
    finishJobs();
    EXPECT_TRUE(hasOwnBox(11));
    EXPECT_FALSE(hasOwnBox(0) || hasOwnBox(7) || hasOwnBox(8));
    EXPECT_EQ(canvas.toScreen({0, 0, 100, 100}).toRect(), before.toRect());
}

TEST_F(Navigation, AGutterClickListsTheNodesOfItsLine) {
    writeFile(folder.file("net.py"), kSampleSource);
    show(sampleTrace(), {.node = kNeg});
    const SourceView& source = *window.findChild<SourceView*>();
    const auto clickLine = [&](int line) {
        const QTextCursor cursor(source.document()->findBlockByNumber(line - 1));
        click(named("gutter"), {10, source.cursorRect(cursor).center().y()});
    };
    clickLine(5);
    EXPECT_EQ(workspace.selection().node, kNeg);
    clickLine(6);
    EXPECT_EQ(workspace.selection().node, kAdd);
    EXPECT_EQ(matches.model()->rowCount(), 2);
    EXPECT_EQ(source.markedText().toStdString(), "    x = block(x)");
}

TEST_F(Navigation, OpensTheEditorOrSaysWhatToSet) {
    const std::string prefix = "a b; {line} ";
    writeFile(folder.file(prefix + "net.py"), kSampleSource);
    show(sampleTrace(prefix), {.node = kRelu});
    qunsetenv("OPSCOPE_EDITOR");
    qunsetenv("VISUAL");
    click(named("openInEditor"));
    EXPECT_TRUE(contains(window.findChild<QLabel*>("error")->text().toStdString(), "set OPSCOPE_EDITOR"));

    const std::string script = folder.file("editor");
    writeFile(script, "#!/bin/sh\nprintf '%s|' \"$1\" \"${2##*/}\" $# > \"$0.part\" && mv \"$0.part\" \"$0.out\"\n");
    QFile::setPermissions(QString::fromStdString(script), QFile::ReadOwner | QFile::ExeOwner);
    qputenv("VISUAL", ('"' + script + '"').c_str());
    click(named("openInEditor"));
    qunsetenv("VISUAL");
    QFile result(QString::fromStdString(script + ".out"));
    ASSERT_TRUE(QTest::qWaitFor([&] { return result.open(QFile::ReadOnly); }, 60000));
    EXPECT_EQ(result.readAll().toStdString(), "+3|a b; {line} net.py|2|");
}

TEST(Editor, FillsInATemplateAndRefusesWhatIsNoEditor) {
    EXPECT_EQ(editorCommand("\"my ed\" -at {file}:{line}", "/a b.py", 7).join(u'|').toStdString(),
              "my ed|-at|/a b.py:7");
    EXPECT_EQ(editorCommand("code -w", "/a.py", 7).join(u'|').toStdString(), "code|-w|--goto|/a.py:7");
    for (const char* command : {"", "/usr/bin/xdg-open {file}", "vim"}) {
        EXPECT_THROW(editorCommand(command, "/a.py", 7), Error) << command;
    }
}

TEST_F(Navigation, OnlyValuesWithDataOfferToShowIt) {
    show(sampleTrace());
    const auto offers = [this](ValueId value) {
        const Rows rows = inspectorRows(*workspace.document(), {.value = value});
        return std::any_of(rows.begin(), rows.end(), [](const Row& row) { return row.showsValues; });
    };
    const Node& add = workspace.document()->graph()[kAdd];
    EXPECT_TRUE(offers(add.inputs[1]));
    EXPECT_FALSE(offers(add.outputs[0]));

    workspace.select({.value = add.inputs[1]});
    finishJobs();
    const auto& inspector = *window.findChild<QListView*>("inspector");
    const QModelIndexList links =
        inspector.model()->match(inspector.model()->index(0, 0), Qt::DisplayRole, "Show values");
    int page = -1;
    QObject::connect(&workspace, &Workspace::pageRequested, &inspector, [&page](int index) { page = index; });
    click(inspector.viewport(), {40, inspector.visualRect(links.value(0)).center().y()});
    EXPECT_EQ(page, findPage("tensor"));
}

}  // namespace
}  // namespace opscope::viewer
