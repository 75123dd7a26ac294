#include "shell/main_window.h"

#include <QAction>
#include <QBoxLayout>
#include <QFileDialog>
#include <QMenuBar>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

#include "panes/side_panes.h"
#include "shell/document.h"
#include "shell/labels.h"
#include "shell/page.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

QIcon logo() {
    return QIcon(QStringLiteral(":/icons/opscope.png"));
}

QLabel* logoLabel(int size, QWidget* parent) {
    QLabel* label = plainLabel({}, parent);
    label->setPixmap(logo().pixmap(size));
    return label;
}

}  // namespace

MainWindow::MainWindow(Workspace& workspace) : workspace_(workspace), pages_(std::ssize(pageKinds()), nullptr) {
    setWindowIcon(logo());
    setWindowTitle(QStringLiteral("Opscope"));
    resize(1440, 900);

    auto* splitter = new QSplitter;
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    pageStack_ = new QStackedWidget(splitter);
    auto* side = new SidePanes(workspace, splitter);
    splitter->setSizes({800, 640});
    body_ = new QStackedWidget(this);
    body_->setObjectName("body");
    body_->addWidget(makeWelcome());
    body_->addWidget(splitter);

    setCentralWidget(new QWidget);
    auto* column = new QVBoxLayout(centralWidget());
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(makeTopBar());
    column->addWidget(makeErrorBar());
    column->addWidget(body_, 1);

    const auto addToggle = [this](const QString& text, const char* key, bool on, auto toggle) {
        QAction* action = addAction(text, QKeySequence(QLatin1String(key)));
        action->setCheckable(true);
        action->setChecked(on);
        connect(action, &QAction::toggled, this, toggle);
        windowActions_.append(action);
    };
    addToggle(tr("Side &Panes"), "F9", true, [side](bool on) { side->setVisible(on); });
    addToggle(tr("&Dark Theme"), "Ctrl+Shift+D", theme().dark, applyTheme);
    fillViewMenu();

    connect(&workspace, &Workspace::documentChanged, this, &MainWindow::showDocument);
    connect(&workspace.jobs(), &JobPool::activityChanged, this, &MainWindow::showActivity);
    connect(&workspace.jobs(), &JobPool::failed, this, &MainWindow::showError);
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

QWidget* MainWindow::makeTopBar() {
    auto* bar = new QWidget(this);
    auto* menus = new QMenuBar(bar);
    menus->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    QMenu* file = menus->addMenu(tr("&File"));
    file->addAction(tr("&Open…"), QKeySequence::Open, this, &MainWindow::chooseFile);
    file->addSeparator();
    file->addAction(tr("&Quit"), QKeySequence(tr("Ctrl+Q")), this, &QWidget::close);
    viewMenu_ = menus->addMenu(tr("&View"));

    pageBar_ = new QTabBar(bar);
    pageBar_->setObjectName("pageBar");
    pageBar_->setDrawBase(false);
    pageBar_->setMinimumHeight(38);  // The room that the tabs take once the style sheet has padded them.
    pageBar_->setExpanding(false);
    pageBar_->setUsesScrollButtons(false);
    pageBar_->setFocusPolicy(Qt::TabFocus);
    pageBar_->setFont(textFont(12, true));
    for (const PageKind& kind : pageKinds()) pageBar_->addTab(tr(kind.title));

    status_ = new LineLabel(Qt::ElideLeft, bar, true);
    status_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    auto* cancel = new QToolButton(bar);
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
    return bar;
}

QWidget* MainWindow::makeErrorBar() {
    errorBar_ = new QFrame(this);
    errorBar_->setObjectName("errorBar");
    error_ = plainLabel({}, errorBar_);
    error_->setObjectName("error");
    error_->setWordWrap(true);
    error_->setMinimumWidth(1);  // Otherwise one long path would widen the window.
    error_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* dismiss = new QToolButton(errorBar_);
    dismiss->setText(tr("Dismiss"));
    connect(dismiss, &QToolButton::clicked, errorBar_, &QWidget::hide);
    auto* row = new QHBoxLayout(errorBar_);
    row->setContentsMargins(14, 9, 10, 9);
    row->addWidget(error_, 1);
    row->addWidget(dismiss, 0, Qt::AlignTop);
    errorBar_->hide();
    return errorBar_;
}

QWidget* MainWindow::makeWelcome() {
    auto* welcome = new QFrame(this);
    welcome->setObjectName("welcome");
    QLabel* title = plainLabel(QStringLiteral("Opscope"), welcome);
    title->setFont(textFont(26, true));
    auto* open = new QPushButton(tr("Open a model or trace…"), welcome);
    open->setObjectName("primary");
    connect(open, &QPushButton::clicked, this, &MainWindow::chooseFile);
    QLabel* purpose =
        plainLabel(tr("See what a graph holds, which line made each node, and which node computes the wrong thing."),
                   welcome, true);
    auto* column = new QVBoxLayout(welcome);
    column->setSpacing(16);
    column->addStretch(2);
    for (QWidget* part : QList<QWidget*>{logoLabel(72, welcome), title, purpose, open}) {
        column->addWidget(part, 0, Qt::AlignHCenter);
    }
    column->addStretch(3);
    return welcome;
}

void MainWindow::showPage(int index) {
    if (pages_[index] == nullptr) {
        pages_[index] = pageKinds()[static_cast<std::size_t>(index)].create(workspace_, pageStack_);
        pageStack_->addWidget(pages_[index]);
    }
    pageStack_->setCurrentWidget(pages_[index]);
    pageBar_->setCurrentIndex(index);
    fillViewMenu();
}

void MainWindow::fillViewMenu() {
    viewMenu_->clear();
    if (const Page* page = pages_[pageBar_->currentIndex()]) viewMenu_->addActions(page->viewActions());
    viewMenu_->addSeparator();
    viewMenu_->addActions(windowActions_);
}

void MainWindow::chooseFile() {
    const auto& document = workspace_.document();
    const QString folder = document ? QFile::decodeName(document->model.sources.modelFolder.c_str()) : QString();
    const QString path = QFileDialog::getOpenFileName(this, tr("Open a model or trace"), folder,
                                                      tr("Models and traces (*.onnx *.opscope);;All files (*)"));
    if (!path.isEmpty()) workspace_.open(QFile::encodeName(path).toStdString());
}

void MainWindow::showDocument() {
    // A doubled placeholder is how a window title spells a literal one.
    setWindowTitle(display(workspace_.document()->fileName()).replace("[*]", "[*][*]") + QStringLiteral(" – Opscope"));
    errorBar_->hide();
    body_->setCurrentIndex(1);
    pageStack_->currentWidget()->setFocus();
    showActivity();
}

void MainWindow::showActivity() {
    const JobPool& jobs = workspace_.jobs();
    const auto& document = workspace_.document();
    cancel_->setVisible(!jobs.idle());
    if (jobs.idle()) {
        status_->setText(document ? display(document->model.path) : QString());
    } else {
        status_->setText(jobs.activity() + u'…');
    }
}

void MainWindow::showError(const Diagnostic& why) {
    error_->setText(QString::fromStdString(toString(why)).left(2000).trimmed());
    errorBar_->show();
}

}  // namespace opscope::viewer
