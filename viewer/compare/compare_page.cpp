#include "compare/compare_page.h"

#include <QAction>
#include <QBoxLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QPushButton>
#include <QSplitter>
#include <QToolButton>

#include "compare/answer_view.h"
#include "compare/error_plot.h"
#include "compare/findings.h"
#include "compare/judgement_table.h"
#include "shell/document.h"
#include "shell/labels.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {

ComparePage::ComparePage(Workspace& workspace, QWidget* parent)
    : Page(parent), workspace_(workspace), reading_(workspace.jobs()), listing_(workspace.jobs()) {
    makeActions();
    answer_ = new AnswerView(this);
    invitation_ = makeInvitation();
    auto* splitter = new QSplitter(Qt::Vertical, this);
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    plot_ = new ErrorPlot(splitter);
    plot_->setObjectName("errorPlot");
    splitter->addWidget(makeList());
    splitter->setSizes({280, 420});
    body_ = splitter;
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(answer_);
    column->addWidget(invitation_, 1);
    column->addWidget(body_, 1);
    setFocusProxy(table_);
    adopt(nullptr);

    plot_->picked = table_->picked = [this](std::size_t judgement) { pick(judgement); };
    connect(table_, &QTableView::activated, toGraph_, &QAction::trigger);
    connect(table_->horizontalHeader(), &QHeaderView::sortIndicatorChanged, this, [this] { list(true); });
    connect(filter_, &QLineEdit::textChanged, this, [this] { list(); });
    connect(filter_, &QLineEdit::returnPressed, this, [this] {
        table_->selectRow(0);
        table_->setFocus();
    });
    connect(&workspace, &Workspace::documentChanged, this, [this] {
        reading_.cancel();
        adopt(nullptr);
    });
    // A new document is announced as a new selection too.
    connect(&workspace, &Workspace::selectionChanged, this, [this] {
        if (isVisible()) catchUp();
    });
}

void ComparePage::makeActions() {
    const auto add = [this](const char* name, const QString& text, const char* key, auto act) {
        QAction* action = addAction(text, QKeySequence(QLatin1String(key)));
        action->setObjectName(name);
        connect(action, &QAction::triggered, this, act);
        return action;
    };
    toGraph_ = add("toGraph", tr("Show in &Graph"), "Ctrl+G", [this] {
        workspace_.requestPage("graph");
        workspace_.reveal(Selection(workspace_.selection()));
    });
    toSource_ = add("toSource", tr("Show &Source"), "Ctrl+L", [this] {
        if (current_) pick(*current_);
        emit workspace_.sourceRequested();
    });
    toDifference_ = add("toDifference", tr("Show D&ifference"), "Ctrl+T", [this] {
        const std::size_t judgement = current_.value();
        workspace_.select({.value = (*findings_)[judgement].value});
        workspace_.requestPage("tensor");
        emit workspace_.judgementRequested(judgement);
    });
    toGraph_->setIconText(tr("Graph"));
    toGraph_->setToolTip(tr("Show the node in the graph (Ctrl+G)"));
    toSource_->setIconText(tr("Source"));
    toSource_->setToolTip(tr("Show the line that made the node (Ctrl+L)"));
    toDifference_->setIconText(tr("Difference"));
    toDifference_->setToolTip(tr("Show the heat map of its difference from the reference (Ctrl+T)"));
    add("nextFault", tr("&Next Fault"), "F4", [this] { stepToFault(true); });
    add("previousFault", tr("P&revious Fault"), "Shift+F4", [this] { stepToFault(false); });
    add("findJudgement", tr("&Filter"), "Ctrl+F", [this] {
        filter_->setFocus();
        filter_->selectAll();
    });
    const auto zoom = [this](double factor) {
        const Range view = plot_->view();
        const double marked = current_ ? static_cast<double>(*current_ + 1) : -1;
        plot_->zoom(factor, marked > view.low && marked < view.high ? marked : (view.low + view.high) / 2);
    };
    add("zoomPlotIn", tr("&Zoom In"), "Ctrl++", [zoom] { zoom(2); });
    add("zoomPlotOut", tr("Zoom &Out"), "Ctrl+-", [zoom] { zoom(0.5); });
    add("fitPlot", tr("&Whole Run"), "Ctrl+0", [this] { plot_->fit(); });
}

QWidget* ComparePage::makeInvitation() {
    auto* invitation = new QFrame(this);
    invitation->setObjectName("welcome");
    invitationTitle_ = plainLabel({}, invitation);
    invitationTitle_->setObjectName("invitation");
    invitationTitle_->setFont(textFont(18, true));
    QLabel* purpose =
        plainLabel(tr("A comparison runs the model on a backend and checks each value against the reference.\n"
                      "It names the first node whose error is more than rounding can explain."),
                   invitation, true);
    auto* start = new QPushButton(tr("Compare a Backend…"), invitation);
    start->setObjectName("primary");
    connect(start, &QPushButton::clicked, &workspace_, &Workspace::comparisonRequested);
    QLabel* dump = plainLabel(tr("For tensors saved from another runtime:\n"
                                 "opscope compare MODEL --against DUMP --trace run.opscope"),
                              invitation, true);
    dump->setTextInteractionFlags(Qt::TextSelectableByMouse);
    for (QLabel* label : {invitationTitle_, purpose, dump}) {
        label->setAlignment(Qt::AlignCenter);
        label->setWordWrap(true);
    }
    auto* column = new QVBoxLayout(invitation);
    column->setContentsMargins(32, 16, 32, 16);
    column->setSpacing(16);
    column->addStretch(2);
    column->addWidget(invitationTitle_);
    column->addWidget(purpose);
    column->addWidget(start, 0, Qt::AlignHCenter);
    column->addWidget(dump);
    column->addStretch(3);
    return invitation;
}

QWidget* ComparePage::makeList() {
    auto* list = new QWidget;
    filter_ = new QLineEdit(list);
    filter_->setObjectName("judgementFilter");
    filter_->setPlaceholderText(tr("Node, op, source, fault, unchecked…"));
    filter_->setClearButtonEnabled(true);
    filter_->setMaximumWidth(280);
    count_ = new LineLabel(Qt::ElideRight, list, true);
    count_->setObjectName("judgementCount");
    auto* bar = new QHBoxLayout;
    bar->setContentsMargins(12, 6, 8, 6);
    bar->setSpacing(6);
    bar->addWidget(filter_, 2);
    bar->addWidget(count_, 1);
    for (QAction* action : {toGraph_, toSource_, toDifference_}) {
        auto* button = new QToolButton(list);
        button->setDefaultAction(action);
        button->setObjectName("link");
        bar->addWidget(button);
    }
    table_ = new JudgementTable(list);
    table_->setObjectName("judgements");
    auto* column = new QVBoxLayout(list);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(bar);
    column->addWidget(table_, 1);
    return list;
}

void ComparePage::showEvent(QShowEvent* /*event*/) {
    catchUp();
}

void ComparePage::catchUp() {
    if (findings_) return followSelection();
    if (!workspace_.document()) return;
    reading_.start(
        tr("Reading the comparison"),
        [document = workspace_.document()](Progress&) { return std::make_shared<const Findings>(document); },
        [this](std::shared_ptr<const Findings> findings) { adopt(std::move(findings)); });
}

void ComparePage::adopt(std::shared_ptr<const Findings> findings) {
    findings_ = std::move(findings);
    current_.reset();
    listing_.cancel();
    table_->present(nullptr, {});
    plot_->present(findings_);
    if (!workspace_.replacedSameModel() && !findings_) filter_->clear();
    const bool answered = findings_ && !findings_->answer().title.empty();
    const bool judged = findings_ && findings_->size() > 0;
    if (answered) answer_->present(findings_->answer());
    answer_->setVisible(answered);
    body_->setVisible(judged);
    invitation_->setVisible(findings_ && !judged);
    invitationTitle_->setText(answered ? tr("No value was judged") : tr("Not compared yet"));
    if (judged && isVisible()) table_->setFocus();
    followSelection();
    list();
}

void ComparePage::list(bool toTop) {
    if (!findings_) return;
    const QHeaderView& header = *table_->horizontalHeader();
    listing_.start(
        tr("Sorting the values"),
        [findings = findings_, query = filter_->text().toStdString(),
         column = static_cast<Column>(header.sortIndicatorSection()),
         descending = header.sortIndicatorOrder() == Qt::DescendingOrder](Progress&) {
            return findings->list(query, column, descending);
        },
        [this, toTop](std::vector<std::size_t> rows) {
            const std::size_t all = findings_->size();
            count_->setText(rows.size() == all ? tr("All values (%L1)").arg(all)
                                               : tr("%L1 of %L2 values").arg(rows.size()).arg(all));
            plot_->emphasise(rows);
            table_->present(findings_, std::move(rows));
            table_->mark(current_);
            if (toTop) table_->scrollToTop();
        });
}

void ComparePage::followSelection() {
    const Selection& selection = workspace_.selection();
    current_ = findings_ ? findings_->find(selection, current_) : std::nullopt;
    plot_->mark(current_);
    table_->mark(current_);
    toGraph_->setEnabled(findings_ && !selection.empty());
    toSource_->setEnabled(current_ && !findings_->caption(*current_).source.empty());
    toDifference_->setEnabled(current_.has_value());
}

void ComparePage::pick(std::size_t judgement) {
    current_ = judgement;
    const NodeId leader = findings_->caption(judgement).leader;
    const bool hasRegion = !(*findings_)[judgement].region.empty();
    workspace_.select(hasRegion ? Selection{.node = leader} : Selection{.value = (*findings_)[judgement].value});
    followSelection();  // Another trip of a loop has the same node, so the workspace announces nothing.
}

void ComparePage::stepToFault(bool forward) {
    const std::size_t count = findings_ ? findings_->size() : 0;
    const std::size_t from = current_.value_or(forward ? count - 1 : 0);
    for (std::size_t step = 1; step <= count; ++step) {
        const std::size_t index = (forward ? from + step : from + count - step) % count;
        if ((*findings_)[index].verdict == Verdict::Fault) return pick(index);
    }
}

}  // namespace opscope::viewer
