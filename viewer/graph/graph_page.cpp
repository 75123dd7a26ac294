#include "graph/graph_page.h"

#include <map>
#include <tuple>

#include <QAction>
#include <QBoxLayout>
#include <QPainter>
#include <QSplitter>
#include <QStackedWidget>
#include <QToolButton>

#include "graph/graph_canvas.h"
#include "graph/graph_footer.h"
#include "graph/navigation_bar.h"
#include "graph/scope_tree.h"
#include "graph/search_box.h"
#include "shell/carry_selection.h"
#include "shell/document.h"
#include "shell/labels.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

/// Opens the groups around the selection. Returns whether any was closed.
bool openAround(const Document& document, const Selection& selection, OpenGroups& open) {
    if (const NodeId node = nodeNear(document, selection)) return document.hierarchy.reveal(node, open);
    const OpenGroups before = open;
    for (GroupId group = selection.group; group;) {
        group = document.hierarchy[group].parent;
        if (group) open[group.index()] = true;
    }
    return open != before;
}

/// Opens the groups of `hierarchy` that have the path of one that is open in `earlier`. Namesakes pair up in order.
OpenGroups sameGroupsOpen(const Scene& earlier, const Hierarchy& hierarchy) {
    std::multimap<std::tuple<GroupId, GroupKind, std::string_view>, GroupId> unpaired;
    const std::vector<Group>& before = earlier.document->hierarchy.groups();
    for (std::size_t i = 1; i < before.size(); ++i) {
        unpaired.insert({{before[i].parent, before[i].kind, before[i].name}, GroupId(i)});
    }
    std::vector<GroupId> partners(hierarchy.groups().size());
    OpenGroups open(partners.size());
    partners.front() = Hierarchy::kRoot;
    open.front() = true;
    for (std::size_t i = 1; i < open.size(); ++i) {
        const Group& group = hierarchy.groups()[i];
        const std::tuple key(partners[group.parent.index()], group.kind, std::string_view(group.name));
        const auto partner = unpaired.lower_bound(key);
        if (partner == unpaired.end() || partner->first != key) continue;
        partners[i] = partner->second;
        open[i] = earlier.open[partner->second.index()];
        unpaired.erase(partner);
    }
    return open;
}

/// The same nodes in another version of the model, without those that are gone.
std::vector<NodeId> carryNodes(std::vector<NodeId> nodes, const Document& before, const Document& after) {
    for (NodeId& node : nodes) node = carrySelection({.node = node}, before, after).node;
    std::erase(nodes, NodeId());
    return nodes;
}

/// The most detail that is still narrow enough to be read in an ordinary window, with the selection revealed.
std::shared_ptr<const Scene> makeFirstScene(const std::shared_ptr<const Document>& document, const Selection& selection,
                                            const LayoutOptions& options, Progress& progress) {
    constexpr double kWidest = 1000;
    std::shared_ptr<const Scene> scene;
    for (const std::size_t mostBoxes : {150U, 60U, 25U, 10U}) {
        OpenGroups open = document->hierarchy.defaultOpen(mostBoxes);
        for (std::size_t i = 0; i < open.size(); ++i) {
            // One box that hides most of the model says nothing about it.
            if (2 * document->hierarchy.groups()[i].nodeCount > document->graph().nodes.size()) open[i] = true;
        }
        openAround(*document, selection, open);
        if (options.flat) return makeScene(document, std::move(open), options, progress);
        if (!scene || open != scene->open) scene = makeScene(document, std::move(open), options, progress);
        const Rect& bounds = scene->layout.bounds;
        if ((options.direction == Direction::Down ? bounds.width : bounds.height) <= kWidest) break;
    }
    return scene;
}

/// A strip in the colour of the document's finding.
class FindingBar final : public QWidget {
public:
    FindingBar(const Workspace& workspace, QWidget* parent) : QWidget(parent), workspace_(workspace) {}

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        const QColor colour = theme().colourOf(workspace_.document()->finding.tone);
        QPainter painter(this);
        painter.fillRect(rect(), theme().tint(colour));
        painter.fillRect(0, 0, 4, height(), colour);
    }

private:
    const Workspace& workspace_;
};

}  // namespace

GraphPage::GraphPage(Workspace& workspace, QWidget* parent)
    : Page(parent), workspace_(workspace), layingOut_(workspace.jobs()), canvas_(new GraphCanvas(this)) {
    setFocusProxy(canvas_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(makeHeader());
    auto* bar = new NavigationBar(workspace, this);
    search_ = new SearchBox(workspace, bar);
    search_->setFixedWidth(230);
    bar->layout()->addWidget(search_);
    column->addWidget(bar);
    column->addWidget(makeBody(), 1);

    addLayoutActions();
    addAction(tr("&Open All Groups"), QKeySequence(tr("Ctrl+E")), this, [this] { setAllOpen(true); });
    addAction(tr("&Close All Groups"), QKeySequence(tr("Ctrl+Shift+E")), this, [this] { setAllOpen(false); });
    column->addWidget(new GraphFooter(workspace, *canvas_, this));

    connect(canvas_, &GraphCanvas::picked, &workspace, &Workspace::select);
    connect(canvas_, &GraphCanvas::groupToggled, this,
            [this](GroupId group) { setOpen(group, !shown_->open[group.index()]); });
    connect(canvas_, &GraphCanvas::expansionToggled, this, &GraphPage::toggleExpansion);
    connect(&workspace, &Workspace::documentChanged, this, &GraphPage::showDocument);
    connect(&workspace, &Workspace::selectionChanged, this, [this] { canvas_->setSelection(workspace_.selection()); });
    connect(&workspace, &Workspace::revealRequested, this, &GraphPage::revealSelection);
    if (workspace.document()) showDocument();
}

QWidget* GraphPage::makeBody() {
    auto* splitter = new QSplitter(this);
    sidebar_ = new QStackedWidget(splitter);
    sidebar_->setMinimumWidth(120);
    scopes_ = new ScopeTree(workspace_, sidebar_);
    sidebar_->addWidget(scopes_);
    sidebar_->addWidget(search_->results());
    splitter->addWidget(canvas_);
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    splitter->setStretchFactor(1, 1);
    splitter->setSizes({200, 600});

    addAction(tr("&Search"), QKeySequence::Find, this, [this] {
        search_->setFocus();
        search_->selectAll();
    });
    showScopes_ = addAction(tr("Scope &Tree"), QKeySequence(tr("F8")));
    showScopes_->setCheckable(true);
    showScopes_->setChecked(true);
    connect(showScopes_, &QAction::toggled, this, &GraphPage::showSidebar);
    connect(search_, &QLineEdit::textChanged, this, &GraphPage::showSidebar);
    connect(search_, &SearchBox::dismissed, this, [this] { canvas_->setFocus(); });
    connect(&workspace_, &Workspace::searchRequested, search_, &SearchBox::find);
    connect(scopes_, &ScopeTree::openRequested, this, &GraphPage::setOpen);
    return splitter;
}

void GraphPage::addLayoutActions() {
    const auto addSwitch = [this](const QString& text, const QString& key, bool on, auto apply) {
        QAction* action = addAction(text, QKeySequence(key));
        action->setCheckable(true);
        action->setChecked(on);
        connect(action, &QAction::toggled, this, [this, apply](bool checked) {
            apply(checked);
            if (!workspace_.document()) return;
            if (canvas_->scene() == nullptr) return layOutDocument(false);
            const bool turned = options_.direction != shownOptions_.direction;
            const bool regrouped = options_.flat != shownOptions_.flat;
            OpenGroups open = open_;
            if (regrouped) openAround(*workspace_.document(), workspace_.selection(), open);
            layOutWith(std::move(open), [this, turned, regrouped] {
                if (turned) return showStartOrSelection();
                if (regrouped && selectedBox()) canvas_->ensureVisible(selectedBox());
            });
        });
        return action;
    };
    addSwitch(tr("F&lat View"), tr("L"), options_.flat, [this](bool on) { options_.flat = on; })->setObjectName("flat");
    addSwitch(tr("Attribut&es"), tr("Ctrl+D"), options_.attributes, [this](bool on) { options_.attributes = on; });
    addSwitch(tr("&Weights"), tr("Ctrl+I"), options_.weights, [this](bool on) { options_.weights = on; });
    addSwitch(tr("&Names"), tr("Ctrl+U"), options_.names, [this](bool on) { options_.names = on; });
    addSwitch(tr("Left to Ri&ght"), tr("Ctrl+K"), options_.direction == Direction::Right,
              [this](bool on) { options_.direction = on ? Direction::Right : Direction::Down; });
}

void GraphPage::showSidebar() {
    const bool searching = !search_->text().isEmpty();
    const bool grouped = workspace_.document() && workspace_.document()->hierarchy.groups().size() > 1;
    sidebar_->setCurrentWidget(searching ? search_->results() : scopes_);
    sidebar_->setVisible(searching || (grouped && showScopes_->isChecked()));
}

QWidget* GraphPage::makeHeader() {
    header_ = new FindingBar(workspace_, this);
    headline_ = new LineLabel(Qt::ElideRight, header_);
    headline_->setObjectName("headline");
    headline_->setFont(textFont(12, true));
    finding_ = new LineLabel(Qt::ElideMiddle, header_);
    finding_->setObjectName("finding");
    finding_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* show = new QToolButton(header_);
    show->setText(tr("Show"));
    connect(show, &QToolButton::clicked, this,
            [this] { workspace_.reveal({.node = workspace_.document()->finding.node}); });
    showFinding_ = show;
    auto* details = new QToolButton(header_);
    details->setObjectName("findingDetails");
    details->setText(tr("Details"));
    details->setToolTip(tr("Go to the compare page"));
    connect(details, &QToolButton::clicked, this, [this] { workspace_.requestPage("compare"); });
    auto* row = new QHBoxLayout(header_);
    row->setContentsMargins(16, 0, 6, 0);
    row->setSpacing(10);
    row->addWidget(headline_);
    row->addWidget(finding_, 1);
    row->addWidget(show);
    row->addWidget(details);
    header_->setFixedHeight(36);
    header_->hide();
    return header_;
}

void GraphPage::showDocument() {
    const Document& document = *workspace_.document();
    headline_->setText(QString::fromStdString(document.finding.headline));
    finding_->setText(QString::fromStdString(document.finding.text));
    showFinding_->setVisible(static_cast<bool>(document.finding.node));
    header_->setHidden(document.finding.headline.empty());
    header_->update();
    if (!workspace_.replacedSameModel()) {
        shown_.reset();
        search_->clear();
    } else if (canvas_->scene() != nullptr) {
        keptZoom_ = canvas_->zoom();
        keptCorner_ = canvas_->toScene({0, 0});
    }
    options_.expanded.clear();
    if (shown_) options_.expanded = carryNodes(shownOptions_.expanded, *shown_->document, document);
    showSidebar();
    canvas_->setScene(nullptr);
    layOutDocument(false);
}

void GraphPage::layOutDocument(bool reveal) {
    layingOut_.start(
        tr("Laying out the graph"),
        [document = workspace_.document(), selection = workspace_.selection(), earlier = shown_, options = options_,
         reveal](Progress& progress) {
            if (!earlier) return makeFirstScene(document, selection, options, progress);
            OpenGroups open = sameGroupsOpen(*earlier, document->hierarchy);
            if (reveal) openAround(*document, selection, open);
            return makeScene(document, std::move(open), options, progress);
        },
        [this, reveal](std::shared_ptr<const Scene> scene) {
            shownOptions_.expanded = options_.expanded;  // A reload may have renumbered them.
            const bool keepView = shown_ && shownOptions_ == options_;
            showScene(std::move(scene), options_);
            if (!keepView) return showStartOrSelection();
            canvas_->zoomBy(keptZoom_ / canvas_->zoom(), {0, 0});
            canvas_->panBy(-canvas_->toScreen({keptCorner_.x, keptCorner_.y, 0, 0}).topLeft());
            if (reveal && selectedBox()) canvas_->ensureVisible(selectedBox());
        });
}

void GraphPage::showScene(std::shared_ptr<const Scene> scene, const LayoutOptions& options) {
    // The flat view has no groups to keep in step with, so there the tree is left as the user has it.
    if (!options.flat) scopes_->showOpen(scene->open);
    shown_ = std::move(scene);
    shownOptions_ = options;
    open_ = shown_->open;
    canvas_->setScene(shown_);
    canvas_->setSelection(workspace_.selection());
}

BoxId GraphPage::selectedBox() const {
    const Selection& selection = workspace_.selection();
    if (!selection.group || !shownOptions_.flat) return boxOf(*shown_, selection);
    const std::vector<NodeId> nodes = shown_->document->hierarchy.nodesOf(selection.group);
    return nodes.empty() ? BoxId() : shown_->layout.boxOf(nodes.front());
}

void GraphPage::showStartOrSelection() {
    canvas_->showStart();
    if (const BoxId box = selectedBox()) canvas_->centreOn(box);
}

void GraphPage::layOutWith(OpenGroups open, std::function<void()> place) {
    open_ = std::move(open);
    layingOut_.start(
        tr("Laying out the graph"),
        [document = workspace_.document(), wanted = open_, options = options_](Progress& progress) {
            return makeScene(document, wanted, options, progress);
        },
        [this, place = std::move(place)](std::shared_ptr<const Scene> scene) {
            showScene(std::move(scene), options_);
            place();
        });
}

void GraphPage::setOpen(GroupId group, bool open) {
    if (canvas_->scene() == nullptr || options_.flat || shownOptions_.flat) return;
    const auto rectOf = [this, group] {
        const Layout& layout = canvas_->scene()->layout;
        return layout[layout.boxOf(group)].rect;
    };
    OpenGroups groups = open_;
    groups[group.index()] = open;
    layOutWith(std::move(groups), [this, rectOf, from = canvas_->toScreen(rectOf())] {
        if (canvas_->underMouse()) return;  // The canvas has kept what is under the cursor in place.
        // The middle of the group's top stays put, unless it had been scrolled out of sight.
        const QRectF to = canvas_->toScreen(rectOf());
        const bool inSight = canvas_->rect().contains(QPointF(from.center().x(), from.top()).toPoint());
        const QPointF anchor = inSight ? QPointF(from.center().x(), from.top()) : QPointF(canvas_->rect().center());
        canvas_->panBy(anchor - QPointF(to.center().x(), to.top()));
    });
}

void GraphPage::setAllOpen(bool open) {
    if (!workspace_.document()) return;
    OpenGroups groups(workspace_.document()->hierarchy.groups().size(), open);
    groups[Hierarchy::kRoot.index()] = true;
    options_.expanded.clear();
    layOutWith(std::move(groups), [this] { showStartOrSelection(); });
}

void GraphPage::toggleExpansion(NodeId node) {
    if (std::erase(options_.expanded, node) == 0) options_.expanded.push_back(node);
    const auto top = [this, node] {
        const QRectF rect = canvas_->toScreen(shown_->layout[shown_->layout.boxOf(node)].rect);
        return QPointF(rect.center().x(), rect.top());
    };
    layOutWith(open_, [this, top, before = top()] {
        const bool inSight = canvas_->rect().contains(before.toPoint());
        canvas_->panBy((inSight ? before : QPointF(canvas_->rect().center())) - top());
    });
}

void GraphPage::revealSelection() {
    const auto place = [this] {
        if (const BoxId box = selectedBox()) canvas_->ensureVisible(box);
    };
    if (canvas_->scene() == nullptr) return layOutDocument(true);
    OpenGroups open = open_;
    if (!options_.flat) openAround(*workspace_.document(), workspace_.selection(), open);
    if (open != shown_->open || options_ != shownOptions_) return layOutWith(std::move(open), place);
    open_ = std::move(open);
    layingOut_.cancel();
    place();
}

}  // namespace opscope::viewer
