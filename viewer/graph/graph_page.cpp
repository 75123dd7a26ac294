#include "graph/graph_page.h"

#include <QAction>
#include <QBoxLayout>
#include <QPainter>
#include <QToolButton>

#include "graph/graph_canvas.h"
#include "graph/graph_footer.h"
#include "graph/search_box.h"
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

std::shared_ptr<const Scene> makeScene(const std::shared_ptr<const Document>& document, OpenGroups open,
                                       const LayoutOptions& options, Progress& progress) {
    Layout layout = layOut(document->graph(), document->types, document->hierarchy, open, options, &progress);
    return std::make_shared<const Scene>(document, std::move(open), std::move(layout));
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
    auto* search = new SearchBox(workspace, this);
    column->addWidget(search);
    auto* row = new QHBoxLayout;
    row->addWidget(search->results());
    row->addWidget(canvas_, 1);
    column->addLayout(row, 1);
    search->results()->hide();
    connect(search, &QLineEdit::textChanged, search->results(),
            [search](const QString& text) { search->results()->setHidden(text.isEmpty()); });
    connect(search, &SearchBox::dismissed, this, [this] { canvas_->setFocus(); });
    addAction(tr("&Search"), QKeySequence::Find, search, [search] {
        search->setFocus();
        search->selectAll();
    });

    addAction(tr("&Open All Groups"), QKeySequence(tr("Ctrl+E")), this, [this] { setAllOpen(true); });
    addAction(tr("&Close All Groups"), QKeySequence(tr("Ctrl+Shift+E")), this, [this] { setAllOpen(false); });
    column->addWidget(new GraphFooter(workspace, *canvas_, this));

    connect(canvas_, &GraphCanvas::picked, &workspace, &Workspace::select);
    connect(canvas_, &GraphCanvas::groupToggled, this, &GraphPage::toggleGroup);
    connect(&workspace, &Workspace::documentChanged, this, &GraphPage::showDocument);
    connect(&workspace, &Workspace::selectionChanged, this, [this] { canvas_->setSelection(workspace_.selection()); });
    connect(&workspace, &Workspace::revealRequested, this, &GraphPage::revealSelection);
    if (workspace.document()) showDocument();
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
    auto* row = new QHBoxLayout(header_);
    row->setContentsMargins(16, 0, 6, 0);
    row->setSpacing(10);
    row->addWidget(headline_);
    row->addWidget(finding_, 1);
    row->addWidget(show);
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
    canvas_->setScene(nullptr);
    layOutWith({}, [this] { showStartOrSelection(); });
}

void GraphPage::showStartOrSelection() {
    canvas_->showStart();
    if (const BoxId box = boxOf(*canvas_->scene(), workspace_.selection())) canvas_->centreOn(box);
}

void GraphPage::layOutWith(OpenGroups open, std::function<void()> place) {
    layingOut_.start(
        tr("Laying out the graph"),
        [document = workspace_.document(), selection = workspace_.selection(), wanted = std::move(open),
         options = options_](Progress& progress) {
            return wanted.empty() ? makeFirstScene(document, selection, options, progress)
                                  : makeScene(document, wanted, options, progress);
        },
        [this, place = std::move(place)](std::shared_ptr<const Scene> scene) {
            canvas_->setScene(std::move(scene));
            canvas_->setSelection(workspace_.selection());
            place();
        });
}

void GraphPage::toggleGroup(GroupId group) {
    const auto rectOf = [this, group] {
        const Layout& layout = canvas_->scene()->layout;
        return layout[layout.boxOf(group)].rect;
    };
    OpenGroups open = canvas_->scene()->open;
    open[group.index()].flip();
    layOutWith(std::move(open), [this, rectOf, before = rectOf()] {
        // The middle of the group's top stays put, unless it had been scrolled out of sight.
        const QRectF from = canvas_->toScreen(before);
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
    layOutWith(std::move(groups), [this] { showStartOrSelection(); });
}

void GraphPage::revealSelection() {
    const auto place = [this] {
        if (const BoxId box = boxOf(*canvas_->scene(), workspace_.selection())) canvas_->ensureVisible(box);
    };
    if (canvas_->scene() == nullptr) return layOutWith({}, [this] { showStartOrSelection(); });
    OpenGroups open = canvas_->scene()->open;
    if (openAround(*workspace_.document(), workspace_.selection(), open)) return layOutWith(std::move(open), place);
    layingOut_.cancel();
    place();
}

}  // namespace opscope::viewer
