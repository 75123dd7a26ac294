#include "shell/main_window.h"

#include <QAction>
#include <QBoxLayout>
#include <QDropEvent>
#include <QMenuBar>
#include <QMimeData>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabBar>
#include <QTimer>
#include <QToolButton>
#include <QUrl>

#include <opscope/base/file.h>

#include "conv/conv_page.h"
#include "diff/diff_page.h"
#include "panes/side_panes.h"
#include "picture/export_dialog.h"
#include "run/runner.h"
#include "shell/choose_file.h"
#include "shell/document.h"
#include "shell/examples.h"
#include "shell/labels.h"
#include "shell/message_bar.h"
#include "shell/page.h"
#include "shell/reloader.h"
#include "shell/theme.h"
#include "shell/welcome.h"
#include "shell/workspace.h"
#include "timeline/timeline_page.h"

namespace opscope::viewer {
namespace {

/// The first local file among those dragged, or an empty string.
std::string draggedFile(const QDropEvent& event) {
    for (const QUrl& url : event.mimeData()->urls()) {
        if (url.isLocalFile()) return toPath(url.toLocalFile());
    }
    return {};
}

}  // namespace

MainWindow::MainWindow(Workspace& workspace, const WindowOptions& options)
    : workspace_(workspace), preferences_(options.preferences), pages_(std::ssize(pageKinds()), nullptr) {
    setWindowIcon(logo());
    setWindowTitle(QStringLiteral("Opscope"));
    resize(1440, 900);
    preferences_.restoreGeometry(*this);
    setAcceptDrops(true);

    makeBars();
    const std::string programs = options.programFolder.empty() ? programFolder() : options.programFolder;
    reloader_ = std::make_unique<Reloader>(workspace, [this] {
        changed_->say(tr("%1 has changed on disk.").arg(display(workspace_.document()->fileName())));
    });
    runner_ = std::make_unique<Runner>(workspace, *reloader_, *notice_, programs);
    examples_ = std::make_unique<ExampleOpener>(workspace, programs);

    auto* splitter = new QSplitter;
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    pageStack_ = new QStackedWidget(splitter);
    auto* side = new SidePanes(workspace, splitter);
    splitter->setSizes({880, 560});
    preferences_.keepSplitters(*splitter, QStringLiteral("window"));
    body_ = new QStackedWidget(this);
    body_->setObjectName("body");
    body_->addWidget(makeWelcome({.recentFiles = preferences_.recentFiles(),
                                  .browse = [this] { browse(); },
                                  .openFile = [this](const std::string& path) { workspace_.open(path); },
                                  .openExample = [this](const Example& example) { examples_->open(example); }},
                                 this));
    body_->addWidget(splitter);

    setCentralWidget(new QWidget);
    auto* column = new QVBoxLayout(centralWidget());
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(makeTopBar());
    for (MessageBar* bar : {error_, changed_, notice_}) column->addWidget(bar);
    column->addWidget(body_, 1);

    const auto addToggle = [this](const QString& text, const char* key, bool on, auto toggle) {
        QAction* action = addAction(text, QKeySequence(QLatin1String(key)));
        action->setCheckable(true);
        action->setChecked(on);
        connect(action, &QAction::toggled, this, toggle);
        windowActions_.append(action);
        return action;
    };
    QAction* panes = addToggle(tr("Side &Panes"), "F9", true, [side](bool on) { side->setVisible(on); });
    // The diff and conv pages need the room, and describe their nodes themselves.
    connect(pageStack_, &QStackedWidget::currentChanged, side, [this, side, panes] {
        QWidget* page = pageStack_->currentWidget();
        panes->setEnabled(qobject_cast<DiffPage*>(page) == nullptr && dynamic_cast<ConvPage*>(page) == nullptr);
        side->setVisible(panes->isEnabled() && panes->isChecked());
    });
    connect(&workspace, &Workspace::sourceRequested, panes, [panes] { panes->setChecked(true); });
    addToggle(tr("&Dark Theme"), "Ctrl+Shift+D", theme().dark, [this](bool dark) {
        applyTheme(dark);
        preferences_.setDark(dark);
    });
    fillViewMenu();

    connect(&workspace, &Workspace::documentChanged, this, &MainWindow::showDocument);
    connect(&workspace.jobs(), &JobPool::activityChanged, this, &MainWindow::showActivity);
    connect(&workspace.jobs(), &JobPool::failed, this,
            [this](const Diagnostic& why) { error_->say(QString::fromStdString(toString(why))); });
    progressTimer_ = new QTimer(this);
    progressTimer_->callOnTimeout(this, &MainWindow::showActivity);
    connect(pageBar_, &QTabBar::currentChanged, this, &MainWindow::showPage);
    connect(&workspace, &Workspace::pageRequested, this, &MainWindow::showPage);
    for (int index = 0; index < std::min(pageBar_->count(), 9); ++index) {
        addAction(pageBar_->tabText(index), QKeySequence(tr("Ctrl+%1").arg(index + 1)), this,
                  [this, index] { showPage(index); });
    }
    showPage(0);
    showActivity();
    if (workspace.document()) showDocument();
}

MainWindow::~MainWindow() = default;

void MainWindow::makeBars() {
    error_ = new MessageBar("error", &Theme::bad, this);
    changed_ = new MessageBar("changed", &Theme::warning, this);
    changed_->addButton(tr("Reload"), [this] { runner_->askBeforeLosingRun([this] { reloader_->reload(); }); });
    notice_ = new MessageBar("notice", &Theme::accent, this);
}

QWidget* MainWindow::makeTopBar() {
    auto* bar = new QWidget(this);
    auto* menus = new QMenuBar(bar);
    menus->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    fillFileMenu(menus->addMenu(tr("&File")));
    viewMenu_ = menus->addMenu(tr("&View"));
    auto* run = new QToolButton(bar);
    run->setObjectName("run");
    run->setDefaultAction(fillRunMenu(menus->addMenu(tr("&Run"))));
    run->setFont(textFont(12, true));
    for (QAction* action : documentActions_) action->setEnabled(false);

    pageBar_ = new QTabBar(bar);
    pageBar_->setObjectName("pageBar");
    pageBar_->setDrawBase(false);
    pageBar_->setMinimumHeight(38);  // The room that the tabs take once the style sheet has padded them.
    pageBar_->setExpanding(false);
    pageBar_->setUsesScrollButtons(false);
    pageBar_->setFocusPolicy(Qt::TabFocus);
    pageBar_->setFont(textFont(12, true));
    for (const PageKind& kind : pageKinds()) {
        pageBar_->addTab(tr(kind.title));
        // Likewise: the bar's size hint leaves out that padding, and would cut off the last tab.
        pageBar_->setMinimumWidth(pageBar_->minimumWidth() + pageBar_->fontMetrics().horizontalAdvance(tr(kind.title)) +
                                  32);
    }

    status_ = new LineLabel(Qt::ElideLeft, bar, true);
    status_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    auto* cancel = new QToolButton(bar);
    cancel->setObjectName("cancel");
    cancel->setText(tr("Cancel"));
    connect(cancel, &QToolButton::clicked, &workspace_.jobs(), &JobPool::cancelAll);
    cancel_ = cancel;

    auto* row = new QHBoxLayout(bar);
    row->setContentsMargins(12, 0, 12, 0);
    row->setSpacing(10);
    row->addWidget(logoLabel(22, bar));
    row->addWidget(menus, 0, Qt::AlignVCenter);
    row->addWidget(pageBar_);
    row->addWidget(status_, 1);
    row->addWidget(cancel);
    row->addWidget(run);
    return bar;
}

void MainWindow::fillFileMenu(QMenu* menu) {
    menu->addAction(tr("&Open…"), QKeySequence::Open, this, &MainWindow::browse);
    QMenu* recent = menu->addMenu(tr("Open &Recent"));
    connect(recent, &QMenu::aboutToShow, this, [this, recent] { fillRecentMenu(recent); });
    QMenu* samples = menu->addMenu(tr("Open &Example"));
    for (const Example& example : examples()) {
        samples->addAction(tr(example.title), this, [this, &example] {
            runner_->askBeforeLosingRun([this, &example] { examples_->open(example); });
        });
    }
    documentActions_ += menu->addAction(tr("&Diff Against…"), QKeySequence(tr("Ctrl+Shift+O")), this,
                                        [this] { showDiffPage().askForOther(); });
    documentActions_ += menu->addAction(tr("Re&load"), QKeySequence(tr("F5")), this,
                                        [this] { runner_->askBeforeLosingRun([this] { reloader_->reload(); }); });
    menu->addSeparator();
    documentActions_ +=
        menu->addAction(tr("&Save Trace…"), QKeySequence::Save, this, [this] { runner_->askWhereToSave(); });
    documentActions_ +=
        menu->addAction(tr("E&xport Picture…"), this, [this] { askToExportPicture(*this, workspace_); });
    menu->addSeparator();
    menu->addAction(tr("&Quit"), QKeySequence(tr("Ctrl+Q")), this, &QWidget::close);
}

void MainWindow::fillRecentMenu(QMenu* menu) {
    menu->clear();
    for (const std::string& path : preferences_.recentFiles()) {
        // A doubled ampersand is how a menu spells a literal one.
        menu->addAction(display(path).replace(u'&', QStringLiteral("&&")), this,
                        [this, path] { runner_->askBeforeLosingRun([this, path] { workspace_.open(path); }); });
    }
    const bool any = !menu->isEmpty();
    menu->addSeparator();
    menu->addAction(tr("&Clear"), this, [this] { preferences_.clearRecentFiles(); })->setEnabled(any);
}

QAction* MainWindow::fillRunMenu(QMenu* menu) {
    QAction* run = menu->addAction(tr("&Run…"), QKeySequence(tr("Ctrl+R")), this, [this] { runner_->ask(false); });
    run->setIconText(tr("▶  Run…"));
    run->setToolTip(tr("Run the model, or compare a backend with the reference (Ctrl+R)"));
    menu->addAction(tr("&Compare…"), QKeySequence(tr("Ctrl+Shift+R")), this, [this] { runner_->ask(true); });
    menu->addAction(tr("Run &Again"), QKeySequence(tr("F6")), runner_.get(), &Runner::repeat);
    menu->addAction(tr("&Stop"), QKeySequence(tr("Shift+F6")), &workspace_.jobs(), &JobPool::cancelAll);
    documentActions_ += menu->actions();
    return run;
}

void MainWindow::closeEvent(QCloseEvent* event) {
    if (runner_->unsaved()) {
        event->ignore();
        return runner_->askBeforeLosingRun([this] { close(); });
    }
    preferences_.saveGeometry(*this);
    QMainWindow::closeEvent(event);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (draggedFile(*event).empty()) return;
    event->setDropAction(Qt::CopyAction);  // After a move, the source may delete the file.
    event->accept();
}

void MainWindow::dropEvent(QDropEvent* event) {
    const std::string path = draggedFile(*event);
    if (path.empty()) return;
    event->setDropAction(Qt::CopyAction);
    event->accept();
    runner_->askBeforeLosingRun([this, path] { workspace_.open(path); });
}

void MainWindow::showPage(int index) {
    if (pages_[index] == nullptr) {
        const PageKind& kind = pageKinds()[static_cast<std::size_t>(index)];
        pages_[index] = kind.create(workspace_, pageStack_);
        preferences_.keepSplitters(*pages_[index], display(kind.name));
        pageStack_->addWidget(pages_[index]);
        if (auto* diff = qobject_cast<DiffPage*>(pages_[index]))
            connect(diff, &DiffPage::otherChosen, error_, &QWidget::hide);
        if (auto* timeline = dynamic_cast<TimelinePage*>(pages_[index]))
            timeline->runWanted = [this] { runner_->ask(false); };
    }
    pageStack_->setCurrentWidget(pages_[index]);
    pageBar_->setCurrentIndex(index);
    fillViewMenu();
}

DiffPage& MainWindow::showDiffPage() {
    showPage(findPage("diff"));
    return *qobject_cast<DiffPage*>(pageStack_->currentWidget());
}

void MainWindow::fillViewMenu() {
    viewMenu_->clear();
    if (const Page* page = pages_[pageBar_->currentIndex()]) viewMenu_->addActions(page->viewActions());
    viewMenu_->addSeparator();
    viewMenu_->addActions(windowActions_);
}

void MainWindow::browse() {
    const std::vector<std::string> recent = preferences_.recentFiles();
    chooseFile(
        this,
        {tr("Open a model or trace"), tr("Models and traces (*.onnx *.mlir *.prototxt *.opscope);;All files (*)"),
         recent.empty() ? std::string() : folderOf(recent.front())},
        [this](const std::string& path) { runner_->askBeforeLosingRun([this, path] { workspace_.open(path); }); });
}

void MainWindow::showDocument() {
    // A doubled placeholder is how a window title spells a literal one.
    setWindowTitle(display(workspace_.document()->fileName()).replace("[*]", "[*][*]") + QStringLiteral(" – Opscope"));
    const std::string& path = workspace_.document()->model.path;
    if (!workspace_.replacedSameModel() && !examples_->recorded(path)) preferences_.addRecentFile(path);
    for (QAction* action : documentActions_) action->setEnabled(true);
    error_->hide();
    if (!reloader_->stale()) changed_->hide();
    body_->setCurrentIndex(1);
    pageStack_->currentWidget()->setFocus();
    showActivity();
}

void MainWindow::showActivity() {
    const JobPool& jobs = workspace_.jobs();
    const auto& document = workspace_.document();
    cancel_->setVisible(!jobs.idle());
    if (jobs.idle()) {
        progressTimer_->stop();
        status_->setText(document ? display(document->model.path) : QString());
    } else {
        progressTimer_->start(100);
        status_->setText(jobs.activity() + u'…');
    }
}

}  // namespace opscope::viewer
