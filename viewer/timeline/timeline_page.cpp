#include "timeline/timeline_page.h"

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QLineEdit>
#include <QPushButton>
#include <QSplitter>
#include <QToolButton>

#include <opscope/analysis/duration_text.h>
#include <opscope/base/text.h>

#include "shell/document.h"
#include "shell/labels.h"
#include "shell/theme.h"
#include "shell/workspace.h"
#include "timeline/flame_chart.h"
#include "timeline/profile_listing.h"
#include "timeline/profile_table.h"
#include "timeline/timeline_headline.h"

namespace opscope::viewer {
namespace {

using Listing = std::shared_ptr<const ProfileListing>;

QString summaryOf(const Profile& profile, const std::vector<std::size_t>& rows) {
    std::string text = countOf(profile.rows.size(), "row");
    if (rows.size() < profile.rows.size()) {
        double ns = 0;
        for (const std::size_t row : rows) ns += profile.rows[row].timeNs;
        text =
            withCommas(rows.size()) + " of " + text + ": " + durationText(ns) + ", " + shareText(ns, profile.kernelNs);
    }
    if (profile.timedPasses > 1) text += " · medians of " + withCommas(profile.timedPasses) + " passes";
    return QString::fromStdString(text);
}

}  // namespace

TimelinePage::TimelinePage(Workspace& workspace, QWidget* parent)
    : Page(parent), workspace_(workspace), reading_(workspace.jobs()), listing_(workspace.jobs()) {
    makeActions();
    auto* halves = new QSplitter(Qt::Vertical, this);
    chart_ = new FlameChart(halves);
    chart_->setObjectName("flameChart");
    halves->addWidget(makeProfile());
    halves->setChildrenCollapsible(false);
    halves->setHandleWidth(1);
    halves->setSizes({270, 470});
    body_ = halves;
    headline_ = new TimelineHeadline(this);
    empty_ = makeEmptyState();
    auto* stack = new QVBoxLayout(this);
    stack->setSpacing(0);
    stack->setContentsMargins({});
    stack->addWidget(headline_);
    for (QWidget* part : {empty_, body_}) stack->addWidget(part, 1);
    setFocusProxy(table_);
    forget();

    headline_->passChosen = [this](std::uint32_t pass) { read(pass); };
    chart_->picked = [this](const FlameBar& bar) { pickBar(bar); };
    table_->picked = [this](std::size_t row) { pickRow(row); };
    connect(grouping_, &QComboBox::currentIndexChanged, this, &TimelinePage::list);
    connect(filter_, &QLineEdit::textChanged, this, &TimelinePage::list);
    connect(table_->horizontalHeader(), &QHeaderView::sortIndicatorChanged, this, &TimelinePage::list);
    connect(table_, &QTableView::activated, toGraph_, &QAction::trigger);
    connect(&workspace, &Workspace::documentChanged, this, [this] {
        forget();
        if (isVisible()) read(std::nullopt);
    });
    connect(&workspace, &Workspace::selectionChanged, this, [this] {
        if (isVisible()) followSelection();
    });
}

QAction* TimelinePage::command(const char* name, const QString& text, const char* key,
                               const std::function<void()>& act) {
    QAction* action = addAction(text, QKeySequence(QLatin1String(key)), this, act);
    action->setObjectName(name);
    return action;
}

void TimelinePage::makeActions() {
    toGraph_ = command("timelineToGraph", tr("Show in &Graph"), "Ctrl+G", [this] {
        const Selection selection = workspace_.selection();
        workspace_.requestPage("graph");
        workspace_.reveal(selection);
    });
    toGraph_->setIconText(tr("Graph"));
    toGraph_->setToolTip(tr("Show the selection in the graph (Ctrl+G)"));
    toSource_ =
        command("timelineToSource", tr("Show &Source"), "Ctrl+L", [this] { emit workspace_.sourceRequested(); });
    toSource_->setIconText(tr("Source"));
    toSource_->setToolTip(tr("Show the line that made the selection (Ctrl+L)"));
    command("filterProfile", tr("&Filter"), "Ctrl+F", [this] { filter_->setFocus(Qt::ShortcutFocusReason); });
    command("zoomTimelineIn", tr("&Zoom In"), "Ctrl++", [this] { zoom(2); });
    command("zoomTimelineOut", tr("Zoom &Out"), "Ctrl+-", [this] { zoom(0.5); });
    command("zoomToSlice", tr("Zoom to S&election"), "Ctrl+E", [this] {
        if (const FlameBar* bar = chart_->marked()) chart_->zoomTo(*bar);
    });
    command("fitTimeline", tr("&Whole Pass"), "Ctrl+0", [this] { chart_->fit(); });
}

void TimelinePage::zoom(double factor) {
    const Range view = chart_->view();
    const FlameBar* bar = chart_->marked();
    const double middle = bar != nullptr ? (bar->start + bar->end) / 2 : -1;
    chart_->zoom(factor, middle > view.low && middle < view.high ? middle : view.low + view.length() / 2);
}

QWidget* TimelinePage::makeEmptyState() {
    auto* frame = new QFrame(this);
    frame->setObjectName("welcome");
    auto* lines = new QVBoxLayout(frame);
    lines->setSpacing(16);
    const auto say = [&](const QString& text, bool muted) {
        QLabel* label = plainLabel(text, frame, muted);
        label->setAlignment(Qt::AlignCenter);
        label->setWordWrap(true);
        label->setTextInteractionFlags(Qt::TextSelectableByMouse);
        lines->addWidget(label);
        return label;
    };
    lines->addStretch(2);
    emptyTitle_ = say({}, false);
    emptyTitle_->setObjectName("untimed");
    emptyTitle_->setFont(textFont(18, true));
    say(tr("A run times every kernel, and shows which nodes, scopes and lines took the time."), true);
    auto* run = new QPushButton(tr("Run the Model…"), frame);
    run->setObjectName("primary");
    connect(run, &QPushButton::clicked, this, [this] {
        if (runWanted) runWanted();
    });
    lines->addWidget(run, 0, Qt::AlignHCenter);
    say(tr("For steady times, after a warm-up:\nopscope run MODEL --backend onednn --repeat 5 --trace run.opscope"),
        true);
    lines->addStretch(3);
    return frame;
}

QWidget* TimelinePage::makeProfile() {
    auto* profile = new QWidget;
    grouping_ = new QComboBox(profile);
    grouping_->setObjectName("profileGrouping");
    grouping_->addItems({tr("By node"), tr("By op"), tr("By scope"), tr("By source line")});
    filter_ = new QLineEdit(profile);
    filter_->setObjectName("profileFilter");
    filter_->setPlaceholderText(tr("Name, op, kernel, source…"));
    filter_->setMaximumWidth(220);
    filter_->setClearButtonEnabled(true);
    count_ = new LineLabel(Qt::ElideRight, profile, true);
    count_->setObjectName("profileCount");
    table_ = new ProfileTable(profile);
    table_->setObjectName("profile");

    auto* tools = new QHBoxLayout;
    tools->setSpacing(6);
    tools->setContentsMargins(12, 6, 8, 6);
    tools->addWidget(grouping_);
    tools->addWidget(filter_, 1);
    tools->addWidget(count_, 1);
    for (QAction* action : {toGraph_, toSource_}) {
        auto* link = new QToolButton(profile);
        link->setObjectName("link");
        link->setDefaultAction(action);
        tools->addWidget(link);
    }
    auto* stack = new QVBoxLayout(profile);
    stack->setSpacing(0);
    stack->setContentsMargins({});
    stack->addLayout(tools);
    stack->addWidget(table_, 1);
    return profile;
}

void TimelinePage::showEvent(QShowEvent* /*event*/) {
    if (pass_) return followSelection();
    read(std::nullopt);
}

void TimelinePage::forget() {
    reading_.cancel();
    listing_.cancel();
    pass_ = nullptr;
    listings_ = {};
    listed_ = nullptr;
    row_.reset();
    chart_->present(nullptr);
    table_->present(nullptr, {});
    if (!workspace_.replacedSameModel()) filter_->clear();
    for (QWidget* part : std::initializer_list<QWidget*>{headline_, empty_, body_}) part->hide();
    followSelection();
}

void TimelinePage::read(std::optional<std::uint32_t> pass) {
    const std::shared_ptr<const Document>& document = workspace_.document();
    if (!document) return;
    if (document->trace() == nullptr || document->trace()->kernels.empty()) {
        const bool ran = document->trace() != nullptr && document->trace()->run;
        emptyTitle_->setText(ran ? tr("This run timed no kernel") : tr("Not run yet"));
        return empty_->show();
    }
    reading_.start(
        tr("Laying out the timeline"),
        [document, pass, known = listings_.front()](Progress&) {
            return std::pair(std::make_shared<const PassView>(document, pass),
                             known ? known : std::make_shared<const ProfileListing>(document, ProfileGrouping::Node));
        },
        [this](std::pair<std::shared_ptr<const PassView>, Listing> result) {
            pass_ = std::move(result.first);
            listings_.front() = std::move(result.second);
            headline_->present(*pass_, listings_.front()->profile());
            chart_->present(pass_);
            headline_->show();
            body_->show();
            followSelection();
            if (listed_) return;
            if (isVisible()) table_->setFocus();
            list();
        });
}

void TimelinePage::list() {
    if (!pass_) return;
    const auto by = static_cast<std::size_t>(grouping_->currentIndex());
    const QHeaderView* header = table_->horizontalHeader();
    listing_.start(
        tr("Sorting the profile"),
        [document = pass_->document, by, known = listings_[by], query = filter_->text(),
         column = static_cast<ProfileColumn>(header->sortIndicatorSection()),
         order = header->sortIndicatorOrder()](Progress&) {
            const Listing listing =
                known ? known : std::make_shared<const ProfileListing>(document, static_cast<ProfileGrouping>(by));
            return std::pair(listing, listing->list(query, column, order == Qt::DescendingOrder));
        },
        [this, by](std::pair<Listing, std::vector<std::size_t>> result) {
            if (listed_ != result.first) row_.reset();
            listed_ = listings_[by] = std::move(result.first);
            count_->setText(summaryOf(listed_->profile(), result.second));
            table_->present(listed_, std::move(result.second));
            followSelection();
            table_->scrollToTop();
        });
}

void TimelinePage::followSelection() {
    const Selection& selection = workspace_.selection();
    for (QAction* action : {toGraph_, toSource_}) action->setEnabled(pass_ && !selection.empty());
    if (!pass_) return;
    // A node has a bar for each trip of a loop, and the one that was clicked stays marked.
    const FlameBar* marked = chart_->marked();
    if (marked == nullptr || pass_->selectionOf(*marked) != selection) chart_->mark(pass_->find(selection));
    row_ = listed_ ? listed_->find(selection, row_) : std::nullopt;
    table_->mark(row_);
    if (selection.group) {
        chart_->emphasise(pass_->document->hierarchy.nodesOf(selection.group));
    } else if (row_ && listed_->grouping() != ProfileGrouping::Node) {
        chart_->emphasise(listed_->profile().rows[*row_].nodes);
    } else {
        chart_->emphasise({});
    }
}

void TimelinePage::pickBar(const FlameBar& bar) {
    chart_->mark(&bar);
    row_.reset();
    workspace_.select(pass_->selectionOf(bar));
    followSelection();
}

void TimelinePage::pickRow(std::size_t row) {
    row_ = row;
    chart_->mark(nullptr);
    workspace_.select({.node = listed_->profile().rows[row].node});
    followSelection();
}

}  // namespace opscope::viewer
