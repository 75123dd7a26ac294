#include "memory/memory_page.h"

#include <algorithm>

#include <QAction>
#include <QCheckBox>
#include <QFormLayout>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QSplitter>
#include <QTabBar>
#include <QToolButton>

#include "memory/live_table.h"
#include "memory/memory_charts.h"
#include "shell/labels.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {

MemoryPage::MemoryPage(Workspace& workspace, QWidget* parent)
    : Page(parent), workspace_(workspace), planning_(workspace.jobs()), listing_(workspace.jobs()) {
    makeActions();
    auto* splitter = new QSplitter(Qt::Vertical, this);
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    curve_ = new LiveCurve(splitter);
    curve_->setObjectName("liveCurve");
    chart_ = new LifetimeChart(splitter);
    chart_->setObjectName("lifetimeChart");
    splitter->addWidget(makeList());
    splitter->setSizes({170, 350, 230});
    body_ = splitter;
    auto* rows = new QVBoxLayout(this);
    rows->setSpacing(0);
    rows->setContentsMargins({});
    rows->addWidget(makeHeadline(), 0, Qt::AlignTop);
    rows->addWidget(body_, 1);
    setFocusProxy(chart_);
    adopt(nullptr);

    const auto lead = [](Chart* leader, Chart* follower) {
        leader->viewChanged = [=] {
            const auto back = std::exchange(follower->viewChanged, nullptr);
            follower->setView(leader->view());
            follower->viewChanged = back;
        };
    };
    lead(curve_, chart_);
    lead(chart_, curve_);
    curve_->stepPicked = chart_->stepPicked = [this](std::size_t step) { pickStep(static_cast<std::ptrdiff_t>(step)); };
    chart_->picked = [this](const Tenancy& tenancy, std::size_t step) { pick(plan_->selectionOf(tenancy), step); };
    table_->picked = [this](const Selection& selection) { pick(selection, step_); };
    connect(table_, &QTableView::activated, toGraph_, &QAction::trigger);
    connect(table_->horizontalHeader(), &QHeaderView::sortIndicatorChanged, this, [this] { list(); });
    connect(grouping_, &QTabBar::currentChanged, this, [this](int index) {
        chart_->colourByScope(static_cast<LiveGrouping>(index) == LiveGrouping::Scope);
        list();
    });
    connect(sizeField_, &QLineEdit::returnPressed, this, [this] { compute(); });
    connect(aliasing_, &QCheckBox::toggled, this, [this] { compute(); });
    connect(&workspace, &Workspace::documentChanged, this, [this] {
        planning_.cancel();
        if (!workspace_.replacedSameModel()) sizes_.clear();
        sizeField_->setText(QString::fromStdString(sizes_));
        sizeField_->setModified(!sizes_.empty());
        adopt(nullptr);
    });
    connect(&workspace, &Workspace::selectionChanged, this, [this] { catchUp(); });
}

void MemoryPage::makeActions() {
    const auto add = [this](const char* name, const QString& text, const char* key, auto act) {
        QAction* action = addAction(text, QKeySequence(QLatin1String(key)), this, act);
        action->setObjectName(name);
        return action;
    };
    toPeak_ = add("memoryToPeak", tr("Go to the &Peak"), "F4", [this] {
        if (plan_) pickStep(static_cast<std::ptrdiff_t>(plan_->lifetimes().peakStep));
    });
    toGraph_ = add("memoryToGraph", tr("Show in &Graph"), "Ctrl+G", [this] {
        const Selection shown = workspace_.selection();
        workspace_.requestPage("graph");
        workspace_.reveal(shown);
    });
    toSource_ = add("memoryToSource", tr("Show &Source"), "Ctrl+L", [this] { emit workspace_.sourceRequested(); });
    toPeak_->setIconText(tr("Peak"));
    toGraph_->setIconText(tr("Graph"));
    toSource_->setIconText(tr("Source"));
    add("zoomStepsIn", tr("&Zoom In"), "Ctrl++", [this] { chart_->zoom(2, static_cast<double>(step_)); });
    add("zoomStepsOut", tr("Zoom &Out"), "Ctrl+-", [this] { chart_->zoom(0.5, static_cast<double>(step_)); });
    add("fitSteps", tr("&Whole Run"), "Ctrl+0", [this] {
        chart_->fit();
        chart_->fitAddresses();
    });
}

QWidget* MemoryPage::makeHeadline() {
    auto* headline = new QFrame(this);
    headline->setObjectName("memoryHeadline");
    title_ = new LineLabel(Qt::ElideMiddle, headline);
    title_->setObjectName("peak");
    title_->setFont(textFont(16, true));
    facts_ = new QFormLayout;
    facts_->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
    facts_->setVerticalSpacing(3);
    facts_->setHorizontalSpacing(14);
    sizeField_ = new QLineEdit(headline);
    sizeField_->setObjectName("sizes");
    sizeField_->setFixedWidth(230);
    sizeField_->setPlaceholderText(tr("batch=8, x:[1,3,224,224]"));
    sizeField_->setToolTip(tr("The sizes of the dynamic dimensions. Change them and press Enter"));
    aliasing_ = new QCheckBox(tr("Views and in-place ops share"), headline);
    aliasing_->setObjectName("aliasing");
    aliasing_->setToolTip(tr("Aliasing. Without it, every tensor has a buffer of its own"));
    aliasing_->setChecked(true);
    refusal_ = plainLabel({}, headline);
    refusal_->setObjectName("sizesRefused");
    refusal_->setFont(textFont(12, true));
    refusal_->setWordWrap(true);
    auto* controls = new QVBoxLayout;
    controls->addWidget(sizeField_);
    controls->addWidget(aliasing_);
    controls->addStretch();
    auto* middle = new QHBoxLayout;
    middle->addLayout(facts_, 1);
    middle->addLayout(controls);
    auto* column = new QVBoxLayout(headline);
    column->setContentsMargins(16, 13, 16, 12);
    column->setSpacing(7);
    column->addWidget(title_);
    column->addLayout(middle);
    column->addWidget(refusal_);
    return headline;
}

QWidget* MemoryPage::makeList() {
    auto* list = new QWidget;
    grouping_ = new QTabBar(list);
    grouping_->setObjectName("liveGrouping");
    grouping_->setDrawBase(false);
    for (const QString& name : {tr("By tensor"), tr("By scope"), tr("By source line")}) grouping_->addTab(name);
    QLabel* caption = plainLabel(tr("Live at the cursor"), list);
    caption->setFont(textFont(11, true));
    auto* bar = new QHBoxLayout;
    bar->setContentsMargins(16, 4, 8, 2);
    bar->setSpacing(6);
    bar->addWidget(caption);
    bar->addSpacing(6);
    bar->addWidget(grouping_);
    bar->addStretch();
    for (QAction* action : {toPeak_, toGraph_, toSource_}) {
        auto* link = new QToolButton(list);
        link->setObjectName("link");
        link->setDefaultAction(action);
        bar->addWidget(link);
    }
    table_ = new LiveTable(list);
    table_->setObjectName("liveTable");
    auto* rows = new QVBoxLayout(list);
    rows->setSpacing(0);
    rows->setContentsMargins({});
    rows->addLayout(bar);
    rows->addWidget(table_, 1);
    return list;
}

void MemoryPage::showEvent(QShowEvent* /*event*/) {
    catchUp();
}

void MemoryPage::keyPressEvent(QKeyEvent* event) {
    const auto here = static_cast<std::ptrdiff_t>(step_);
    const std::ptrdiff_t stride = event->modifiers().testFlag(Qt::ShiftModifier) ? 10 : 1;
    switch (event->key()) {
    case Qt::Key_Left:
        return pickStep(here - stride);
    case Qt::Key_Right:
        return pickStep(here + stride);
    case Qt::Key_Home:
        return pickStep(0);
    case Qt::Key_End:
        return pickStep(PTRDIFF_MAX);
    default:
        Page::keyPressEvent(event);
    }
}

void MemoryPage::catchUp() {
    if (!isVisible()) return;
    if (plan_) return followSelection();
    compute();
}

void MemoryPage::compute() {
    if (!workspace_.document()) return;
    const std::string sizes = sizeField_->isModified() ? sizeField_->text().toStdString() : sizes_;
    using Planned = std::pair<std::shared_ptr<const MemoryPlan>, Diagnostic>;
    planning_.start(
        tr("Planning the memory"),
        [document = workspace_.document(), sizes, aliasing = aliasing_->isChecked()](Progress& progress) -> Planned {
            try {
                return {std::make_shared<const MemoryPlan>(document, sizes, aliasing, progress), {}};
            } catch (const Error& error) {
                return {nullptr, error.diagnostic()};
            }
        },
        [this, sizes](Planned planned) {
            // Figures for other settings than those shown would mislead, so a refusal takes them away.
            const bool refused = !planned.first;
            if (!refused) sizes_ = sizes;
            adopt(std::move(planned.first));
            if (!refused) return;
            const Diagnostic& why = planned.second;
            title_->setText(tr("The tensors cannot be sized"));
            refusal_->setText(display(why.cause + (why.remedy.empty() ? "" : "; " + why.remedy)));
            refusal_->show();
            sizeField_->show();
        });
}

void MemoryPage::adopt(std::shared_ptr<const MemoryPlan> plan) {
    const bool first = !plan_;
    const bool atPeak = first || step_ == plan_->lifetimes().peakStep;
    plan_ = std::move(plan);
    listing_.cancel();
    table_->present({});
    curve_->present(plan_);
    chart_->present(plan_);
    refusal_->hide();
    while (facts_->rowCount() > 0) facts_->removeRow(0);
    title_->setText(plan_ ? QString::fromStdString(plan_->title()) : tr("Planning the memory…"));
    const bool anySteps = plan_ && !plan_->lifetimes().steps.empty();
    body_->setVisible(anySteps);
    for (QAction* action : actions()) action->setEnabled(anySteps);
    if (!plan_) return;
    for (const auto& [name, text] : plan_->facts()) {
        auto* fact = new LineLabel(Qt::ElideRight, this);
        fact->setText(QString::fromStdString(text));
        fact->setObjectName(QString::fromStdString("memory" + name));
        facts_->addRow(plainLabel(QString::fromStdString(name), this, true), fact);
    }
    sizeField_->setText(QString::fromStdString(plan_->sizesUsed()));
    sizeField_->setCursorPosition(0);
    sizeField_->setVisible(!sizeField_->text().isEmpty());
    if (!anySteps) return;
    const Lifetimes& lifetimes = plan_->lifetimes();
    step_ = atPeak ? lifetimes.peakStep : std::min(step_, lifetimes.steps.size() - 1);
    if (first && isVisible()) chart_->setFocus();
    followed_ = workspace_.selection();
    if (first && !followed_.empty()) step_ = plan_->stepOf(followed_, step_).value_or(step_);
    if (isVisible() && (first ? followed_.empty() : atPeak)) pickStep(static_cast<std::ptrdiff_t>(step_));
    moveCursor(step_);
    markSelection();
}

void MemoryPage::list() {
    if (!plan_ || plan_->lifetimes().steps.empty()) return;
    const QHeaderView* header = table_->horizontalHeader();
    listing_.start(
        tr("Listing what is live"),
        [plan = plan_, step = step_, grouping = static_cast<LiveGrouping>(grouping_->currentIndex()),
         column = header->sortIndicatorSection(), order = header->sortIndicatorOrder()](Progress&) {
            return listLive(plan, step, grouping, column, order == Qt::DescendingOrder);
        },
        [this](LiveListing listing) {
            table_->present(std::move(listing));
            markSelection();
        });
}

void MemoryPage::followSelection() {
    if (plan_->lifetimes().steps.empty()) return;
    if (followed_ != workspace_.selection()) {
        followed_ = workspace_.selection();
        if (const auto step = plan_->stepOf(followed_, step_); step && *step != step_) moveCursor(*step);
    }
    markSelection();
}

void MemoryPage::markSelection() {
    const std::optional<std::size_t> tensor = plan_->tensorOf(workspace_.selection());
    chart_->mark(tensor);
    table_->mark(tensor ? std::optional(plan_->lifetimes().tensors[*tensor].buffer) : std::nullopt);
    for (QAction* action : {toGraph_, toSource_}) action->setEnabled(!workspace_.selection().empty());
}

void MemoryPage::moveCursor(std::size_t step) {
    step_ = step;
    curve_->showCursor(step);
    chart_->showCursor(step);
    list();
}

void MemoryPage::pick(const Selection& selection, std::size_t step) {
    if (step != step_) moveCursor(step);
    followed_ = selection;  // So that the cursor stays where it was put.
    workspace_.select(selection);
}

void MemoryPage::pickStep(std::ptrdiff_t step) {
    if (!plan_ || plan_->lifetimes().steps.empty()) return;
    const std::vector<NodeId>& steps = plan_->lifetimes().steps;
    const auto index = static_cast<std::size_t>(std::clamp<std::ptrdiff_t>(step, 0, std::ssize(steps) - 1));
    pick({.node = steps[index]}, index);
}

}  // namespace opscope::viewer
