#include "diff/diff_page.h"

#include <QAction>
#include <QBoxLayout>
#include <QPainter>
#include <QPushButton>
#include <QScopedValueRollback>
#include <QSplitter>
#include <QStackedWidget>
#include <QToolButton>
#include <QTreeView>

#include <opscope/analysis/phrases.h>
#include <opscope/base/file.h>
#include <opscope/base/text.h>

#include "diff/change_list.h"
#include "diff/linked_graphs.h"
#include "diff/pair_pane.h"
#include "shell/choose_file.h"
#include "shell/document.h"
#include "shell/files_read.h"
#include "shell/labels.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

std::string totalsText(const GraphTotals& a, const GraphTotals& b) {
    const auto figures = [](const GraphTotals& totals) {
        return std::array{
            withCommas(totals.nodes), withCommas(totals.parameters),
            totals.flops ? withCommas(static_cast<std::uint64_t>(std::min(*totals.flops, 1e19))) : "unknown",
            totals.peakBytes ? formatBytes(*totals.peakBytes) : "unknown"};
    };
    const std::array names{"Nodes ", "Parameters ", "FLOPs ", "Peak memory "};
    const auto before = figures(a);
    const auto after = figures(b);
    std::string text;
    for (std::size_t i = 0; i < names.size(); ++i) {
        text += (i == 0 ? "" : "   ·   ") + (names[i] + before[i]) + (before[i] == after[i] ? "" : " → " + after[i]);
    }
    return text;
}

}  // namespace

/// The counts and totals, on a tint that is green only if everything was compared and nothing differs.
class DiffHeadline final : public QWidget {
public:
    explicit DiffHeadline(QWidget* parent)
        : QWidget(parent),
          counts_(new LineLabel(Qt::ElideRight, this)),
          totals_(new LineLabel(Qt::ElideRight, this, true)),
          unchecked_(new LineLabel(Qt::ElideRight, this)) {
        counts_->setObjectName("diffCounts");
        counts_->setFont(textFont(16, true));
        totals_->setObjectName("diffTotals");
        unchecked_->setObjectName("diffUnchecked");
        unchecked_->hide();
        auto* column = new QVBoxLayout;
        column->setSpacing(4);
        for (QLabel* label : {counts_, totals_, unchecked_}) column->addWidget(label);
        auto* row = new QHBoxLayout(this);
        row->setContentsMargins(50, 10, 12, 10);
        row->addLayout(column, 1);
    }

    void present(const ModelDiff& models) {
        const std::vector<Diagnostic>& unchecked = models.diff.unchecked;
        same_ = models.diff.same();
        counts_->setText(display(diffHeadline(models.diff)));
        totals_->setText(display(totalsText(models.sides[kSideA].totals, models.sides[kSideB].totals)));
        unchecked_->setHidden(unchecked.empty());
        if (!unchecked.empty()) {
            const std::string more = unchecked.size() > 1 ? " (1 of " + withCommas(unchecked.size()) + ")" : "";
            unchecked_->setText(display("Not compared" + more + ": " + unchecked.front().cause));
        }
        update();
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        const Swatch look =
            !same_ ? Swatch{theme().accent, u'≠'} : swatchOf(unchecked_->isHidden() ? Verdict::Ok : Verdict::Unchecked);
        QPainter painter(this);
        painter.fillRect(rect(), theme().tint(look.colour));
        painter.fillRect(0, height() - 1, width(), 1, theme().border);
        painter.setRenderHint(QPainter::Antialiasing);
        paintBadge(painter, QPointF(27, counts_->geometry().center().y() + 1), 11, look);
    }

private:
    QLabel* counts_;
    QLabel* totals_;
    QLabel* unchecked_;
    bool same_ = false;
};

DiffPage::DiffPage(Workspace& workspace, QWidget* parent)
    : Page(parent),
      workspace_(workspace),
      comparing_(workspace.jobs()),
      describing_(workspace.jobs()),
      hadDocument_(workspace.document() != nullptr),
      states_(new QStackedWidget(this)) {
    states_->addWidget(makeEmptyState());
    states_->addWidget(makeBody());
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->addWidget(states_);
    setFocusProxy(graphs_);
    addActions();

    connect(&workspace, &Workspace::documentChanged, this, &DiffPage::followDocument);
    connect(&workspace, &Workspace::selectionChanged, this, &DiffPage::followSelection);
    connect(graphs_, &LinkedGraphs::picked, this,
            [this](const SelectedPair& pair) { describe(pair, models_->stopOf(pair)); });
    connect(list_->selectionModel(), &QItemSelectionModel::currentChanged, this, [this](const QModelIndex& index) {
        const std::optional<std::size_t> stop = changes_->stopAt(index);
        if (stop && !describingPair_) goTo(*stop);
    });
}

QWidget* DiffPage::makeEmptyState() {
    auto* state = new QWidget(this);
    const QString invitation = tr("See what differs between this model and another, even if every name has changed.");
    invitation_ = plainLabel(invitation, state, true);
    invitation_->setFont(textFont(14));
    // However the comparison ended: with a result, an error or Cancel.
    connect(&workspace_.jobs(), &JobPool::activityChanged, this, [this, invitation] {
        if (workspace_.jobs().idle()) invitation_->setText(invitation);
    });
    auto* choose = new QPushButton(tr("Choose the Other Model…"), state);
    choose->setObjectName("primary");
    connect(choose, &QPushButton::clicked, this, &DiffPage::askForOther);
    auto* column = new QVBoxLayout(state);
    column->setSpacing(18);
    column->addStretch(2);
    column->addWidget(invitation_, 0, Qt::AlignHCenter);
    column->addWidget(choose, 0, Qt::AlignHCenter);
    column->addStretch(3);
    return state;
}

QWidget* DiffPage::makeBody() {
    auto* body = new QWidget(this);
    headline_ = new DiffHeadline(body);
    position_ = plainLabel({}, headline_, true);
    position_->setObjectName("diffPosition");
    headline_->layout()->addWidget(position_);

    auto* across = new QSplitter(body);
    changes_ = new ChangeList(this);
    list_ = new QTreeView(across);
    list_->setObjectName("changeList");
    list_->setModel(changes_);
    list_->setHeaderHidden(true);
    list_->setFrameShape(QFrame::NoFrame);
    list_->setIndentation(16);
    list_->setUniformRowHeights(true);
    list_->setIconSize({18, 22});
    auto* down = new QSplitter(Qt::Vertical, across);
    graphs_ = new LinkedGraphs(workspace_.jobs(), down);
    pane_ = new PairPane(down);
    for (QSplitter* splitter : {across, down}) {
        splitter->setHandleWidth(1);
        splitter->setChildrenCollapsible(false);
    }
    across->setSizes({400, 1040});
    down->setSizes({560, 240});

    auto* column = new QVBoxLayout(body);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(headline_);
    column->addWidget(across, 1);
    return body;
}

void DiffPage::addActions() {
    const auto add = [this](const QString& text, const QString& keys, auto act) {
        QAction* action = addAction(text);
        action->setShortcuts(QKeySequence::listFromString(keys));
        connect(action, &QAction::triggered, this, act);
        return action;
    };
    for (const bool forward : {false, true}) {
        QAction* action = add(forward ? tr("&Next Change") : tr("P&revious Change"), forward ? "N; F4" : "P; Shift+F4",
                              [this, forward] { step(forward); });
        action->setObjectName(forward ? "nextChange" : "previousChange");
        action->setIconText(forward ? tr("Next ↓") : tr("↑ Previous"));
        action->setToolTip(forward ? tr("Next change (N)") : tr("Previous change (P)"));
        action->setEnabled(false);
        auto* button = new QToolButton(headline_);
        button->setObjectName("link");
        button->setDefaultAction(action);
        headline_->layout()->addWidget(button);
        steps_.append(action);
    }
    add(tr("&Open All Groups"), "Ctrl+E", [this] { graphs_->setAllOpen(true); });
    add(tr("&Close Unchanged Groups"), "Ctrl+Shift+E", [this] { graphs_->setAllOpen(false); });
    add(tr("Zoom &In"), "Ctrl++; Ctrl+=", [this] { graphs_->zoomBy(1.25); });
    add(tr("Zoom O&ut"), "Ctrl+-", [this] { graphs_->zoomBy(0.8); });
    add(tr("&Fit Both"), "F", [this] { graphs_->fit(); });
}

void DiffPage::askForOther() {
    const auto& document = workspace_.document();
    chooseFile(this,
               {tr("Choose the model to diff against"),
                tr("Models and traces (*.onnx *.mlir *.prototxt *.opscope);;All files (*)"),
                document ? folderOf(document->model.path) : std::string()},
               [this](const std::string& path) { compareWith(path); });
}

void DiffPage::compareWith(const std::string& path) {
    emit otherChosen();
    if (workspace_.document()) return compute(path, Start::FirstChange);
    otherPath_ = path;
}

void DiffPage::followDocument() {
    const Document& document = *workspace_.document();
    const bool sameModel = workspace_.replacedSameModel();
    if (std::exchange(hadDocument_, true) && !sameModel) otherPath_.clear();
    if (sameModel && models_ && &models_->graph(kSideA) == &document.graph()) return;  // A run: the same graph.
    comparing_.cancel();
    setDiff(nullptr);
    // A trace opens with its finding selected, which is nobody's choice.
    const bool chosen = sameModel || workspace_.selection().node != document.finding.node;
    if (!otherPath_.empty()) compute(otherPath_, chosen ? Start::Selection : Start::FirstChange);
}

void DiffPage::followSelection() {
    if (!models_ || describingPair_ || workspace_.selection() == pair_[kSideA]) return;
    const SelectedPair pair = models_->pairOf(kSideA, workspace_.selection());
    reveal(pair, models_->stopOf(pair));
}

void DiffPage::compute(const std::string& path, Start start) {
    const QString activity = tr("Comparing with %1").arg(display(path));
    invitation_->setText(activity + u'…');
    comparing_.start(
        activity,
        [a = workspace_.document(), path, roots = workspace_.sourceRoots()](Progress& progress) {
            auto b = makeDocument(openModel(path, {.sourceRoots = roots, .progress = &progress}), &progress);
            return std::make_shared<const ModelDiff>(a, std::move(b), &progress);
        },
        [this, path, start](std::shared_ptr<const ModelDiff> models) {
            otherPath_ = path;
            FilesRead::of(workspace_.jobs()).note(FileRole::OtherModel, filesOf(models->sides[kSideB].document->model));
            setDiff(std::move(models));
            if (start == Start::Selection && !workspace_.selection().empty()) return followSelection();
            if (models_->stops.empty()) return reveal({}, std::nullopt);
            goTo(0);
        });
}

void DiffPage::setDiff(std::shared_ptr<const ModelDiff> models) {
    describing_.cancel();
    models_ = std::move(models);
    pair_ = {};
    stop_.reset();
    changes_->setDiff(models_);
    graphs_->setDiff(models_);
    pane_->present({});
    for (QAction* action : steps_) action->setEnabled(models_ && !models_->stops.empty());
    states_->setCurrentIndex(models_ ? 1 : 0);
    if (!models_) return;
    headline_->present(*models_);
    list_->expand(changes_->index(0, 0, {}));
    list_->setHidden(changes_->rowCount({}) == 0);
    if (isVisible()) graphs_->setFocus();
}

void DiffPage::goTo(std::size_t stop) {
    reveal(models_->stops[stop].pair, stop);
}

void DiffPage::step(bool forward) {
    const std::size_t count = models_->stops.size();
    const std::size_t from = stop_.value_or(forward ? count - 1 : 0);
    goTo((from + (forward ? 1 : count - 1)) % count);
}

void DiffPage::reveal(const SelectedPair& pair, std::optional<std::size_t> stop) {
    graphs_->reveal(pair);
    describe(pair, stop);
}

void DiffPage::describe(const SelectedPair& pair, std::optional<std::size_t> stop) {
    const QScopedValueRollback own(describingPair_, true);
    pair_ = pair;
    if (stop) stop_ = stop;
    const std::size_t count = models_->stops.size();
    position_->setText(
        display(stop ? withCommas(*stop + 1) + " of " + withCommas(count) : (count > 0 ? countOf(count, "edit") : "")));
    // A folding row stands for its first stop, and keeps the cursor so that the arrow keys can pass it.
    if (changes_->stopAt(list_->currentIndex()) != stop) {
        const QModelIndex row = stop ? changes_->indexOfStop(*stop) : QModelIndex();
        list_->setCurrentIndex(row.row() == 0 && row.parent().isValid() ? row.parent() : row);
    }
    if (isVisible()) workspace_.select(pair[kSideA]);
    describing_.start(
        tr("Comparing the selection"),
        [models = models_, pair, stop](Progress& /*progress*/) { return factsOf(*models, pair, stop); },
        [this](PairFacts facts) { pane_->present(std::move(facts)); });
}

}  // namespace opscope::viewer
