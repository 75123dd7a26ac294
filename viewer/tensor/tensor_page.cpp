#include "tensor/tensor_page.h"

#include <algorithm>

#include <QAction>
#include <QBoxLayout>
#include <QLineEdit>
#include <QSplitter>

#include <opscope/ir/describe.h>

#include "shell/document.h"
#include "shell/labels.h"
#include "shell/theme.h"
#include "shell/workspace.h"
#include "tensor/tensor_panel.h"

namespace opscope::viewer {
namespace {

constexpr int kMostOfferedRows = 6;

/// Of what a selection offers: a faulty result, else a recorded one, else a weight, else the first.
TensorEntry bestOf(const std::vector<TensorEntry>& offered, const Graph& graph, const Selection& selection) {
    const auto merit = [&](const TensorEntry& entry) {
        if (selection.value) return entry.value == selection.value ? 1 : 0;
        if (entry.kind == TensorKind::Unrecorded) return 0;
        if (graph[entry.value].producer != selection.node) return entry.kind == TensorKind::Recorded ? 0 : 1;
        return entry.judgement != nullptr && entry.judgement->verdict == Verdict::Fault ? 3 : 2;
    };
    return *std::max_element(offered.begin(), offered.end(),
                             [&](const TensorEntry& a, const TensorEntry& b) { return merit(a) < merit(b); });
}

/// The value by which a node was judged: the end of its fused region, where its own result was never stored.
ValueId judgedValue(const Document& document, NodeId node) {
    if (document.trace() == nullptr || !node || document.hierarchy.foldedInto(node)) return {};
    const Judgement* worst = nullptr;
    for (const Judgement& judgement : document.trace()->judgements) {
        const bool covers = std::find(judgement.region.begin(), judgement.region.end(), node) != judgement.region.end();
        if (covers && (worst == nullptr || judgement.verdict > worst->verdict)) worst = &judgement;
    }
    return worst != nullptr ? worst->value : ValueId();
}

}  // namespace

TensorPage::TensorPage(Workspace& workspace, QWidget* parent)
    : Page(parent), workspace_(workspace), listing_(workspace.jobs()), filtering_(workspace.jobs()) {
    auto* splitter = new QSplitter(this);
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    splitter->addWidget(makeLists());
    panel_ = new TensorPanel(workspace.jobs(), splitter);
    panel_->setObjectName("tensorPanel");
    splitter->setStretchFactor(1, 1);
    splitter->setSizes({220, 580});
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->addWidget(splitter);

    connect(addAction(tr("&Find Tensor"), QKeySequence::Find), &QAction::triggered, this, [this] {
        filter_->setFocus();
        filter_->selectAll();
    });
    offered_->picked = [this](const TensorEntry& entry) { choose(entry); };
    all_->picked = [this](const TensorEntry& entry) {
        choose(entry);
        workspace_.select({.value = entry.value});
    };
    connect(filter_, &QLineEdit::textChanged, this, [this] { filter(); });
    connect(filter_, &QLineEdit::returnPressed, this, [this] {
        all_->setCurrentIndex(all_->model()->index(0, 0));
        all_->setFocus();
    });
    // A new document is announced as a new selection too.
    connect(&workspace, &Workspace::selectionChanged, this, [this] {
        requested_.reset();
        behind_ = true;
        if (isVisible()) catchUp();
    });
    connect(&workspace, &Workspace::judgementRequested, this, [this](std::size_t judgement) {
        requested_ = judgement;
        catchUp();
    });
}

QWidget* TensorPage::makeLists() {
    auto* lists = new QWidget;
    auto* column = new QVBoxLayout(lists);
    column->setContentsMargins({});
    column->setSpacing(0);
    const auto addPadded = [&](QWidget* widget, int padding) {
        auto* row = new QHBoxLayout;
        row->setContentsMargins(10, padding, 8, padding);
        row->addWidget(widget);
        column->addLayout(row);
    };
    const auto addTitle = [&] {
        auto* title = new LineLabel(Qt::ElideMiddle, lists, true);
        title->setFont(textFont(11, true));
        title->setAlignment(Qt::AlignVCenter);
        title->setFixedHeight(30);
        addPadded(title, 0);
        return title;
    };
    offeredTitle_ = addTitle();
    offered_ = new TensorList(lists);
    offered_->setObjectName("offeredTensors");
    column->addWidget(offered_);
    allTitle_ = addTitle();
    filter_ = new QLineEdit(lists);
    filter_->setObjectName("tensorFilter");
    filter_->setPlaceholderText(tr("Name, op, type, NaN, fault…"));
    filter_->setClearButtonEnabled(true);
    addPadded(filter_, 3);
    all_ = new TensorList(lists);
    all_->setObjectName("allTensors");
    column->addWidget(all_, 1);
    return lists;
}

QList<QAction*> TensorPage::viewActions() const {
    return actions() + panel_->actions();
}

void TensorPage::showEvent(QShowEvent* /*event*/) {
    if (behind_) catchUp();
}

void TensorPage::catchUp() {
    const std::shared_ptr<const Document> document = workspace_.document();
    if (tensors_ && tensors_->document == document) {
        followSelection();
        return;
    }
    tensors_.reset();
    current_.reset();
    filtering_.cancel();
    listing_.cancel();
    offered_->present(nullptr, {});
    all_->present(nullptr, {});
    panel_->presentNothing({}, {});
    if (!document) return;
    listing_.start(
        tr("Listing the tensors"),
        [document](Progress&) {
            return std::make_shared<const Tensors>(
                Tensors{document, {document->graph(), document->types, document->trace()}});
        },
        [this](std::shared_ptr<const Tensors> tensors) {
            if (tensors->document != workspace_.document()) return;
            tensors_ = std::move(tensors);
            followSelection();
            filter();
        });
}

void TensorPage::followSelection() {
    behind_ = false;
    const Document& document = *tensors_->document;
    const TensorCatalogue& catalogue = tensors_->catalogue;
    Selection selection = workspace_.selection();
    if (selection.group) selection = {.node = document.hierarchy[selection.group].node};
    const NodeId node = selection.value ? document.graph()[selection.value].producer : selection.node;
    std::vector<TensorEntry> offered;
    if (node || selection.value) offered = node ? catalogue.of(node) : catalogue.of(selection.value);
    if (const ValueId judged = judgedValue(document, selection.node);
        judged && document.graph()[judged].producer != node) {
        offered.insert(offered.begin(), catalogue.of(judged).front());
        selection = {.value = judged};
    }

    std::optional<TensorEntry> wanted = current_;
    if (!offered.empty() && !(current_ && current_->value == selection.value))
        wanted = bestOf(offered, document.graph(), selection);
    if (const std::optional<std::size_t> requested = std::exchange(requested_, {})) {
        for (const TensorEntry& entry : offered) {
            if (entry.judgement == &document.trace()->judgements[*requested]) wanted = entry;
        }
    }
    if (!wanted) wanted = catalogue.mostInteresting();

    offeredTitle_->setText(node ? display(document.graph()[node].op + ' ' + labelOf(document.graph(), node))
                                : tr("Selected"));
    offeredTitle_->setVisible(!offered.empty());
    offered_->setVisible(!offered.empty());
    offered_->setFixedHeight(TensorList::kRowHeight *
                             static_cast<int>(std::min<std::size_t>(offered.size(), kMostOfferedRows)));
    offered_->present(tensors_, std::move(offered));
    if (wanted) {
        choose(*wanted);
    } else {
        panel_->presentNothing(tr("No tensors"),
                               tr("This file holds no weights, constants or recorded values. To record some:\n\n"
                                  "opscope run MODEL --trace run.opscope --values all"));
    }
}

void TensorPage::filter() {
    if (!tensors_) return;
    filtering_.start(
        tr("Filtering the tensors"),
        [tensors = tensors_, query = filter_->text().toStdString()](Progress&) {
            return tensors->catalogue.matching(query);
        },
        [this](std::vector<TensorEntry> entries) {
            const std::size_t all = tensors_->catalogue.entries().size();
            allTitle_->setText(entries.size() == all ? tr("All tensors (%L1)").arg(all)
                                                     : tr("%L1 of %L2 tensors").arg(entries.size()).arg(all));
            all_->present(tensors_, std::move(entries));
            all_->mark(current_);
        });
}

void TensorPage::choose(const TensorEntry& entry) {
    const bool shown = current_ && current_->value == entry.value && current_->observed == entry.observed;
    current_ = entry;
    offered_->mark(entry);
    all_->mark(entry);
    if (!shown || (panel_->unfinished() && workspace_.jobs().idle())) panel_->present(tensors_, entry);
}

}  // namespace opscope::viewer
