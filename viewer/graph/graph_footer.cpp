#include "graph/graph_footer.h"

#include <QAction>
#include <QActionGroup>
#include <QBoxLayout>
#include <QLabel>
#include <QMenu>
#include <QPainter>
#include <QToolButton>

#include <opscope/base/text.h>

#include "graph/graph_canvas.h"
#include "graph/overlay.h"
#include "shell/document.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

constexpr double kZoomStep = 1.25;

/// In the order of Colouring.
constexpr const char* kColouringNames[] = {"Category",    "Verdict", "Time",    "FLOPs",
                                           "Output Size", "Error",   "Backend", "NaN and Inf"};

Metric metricOf(Colouring colouring) {
    return static_cast<Metric>(static_cast<int>(colouring) - static_cast<int>(Colouring::Time));
}

/// For each colouring, why the document cannot have it, or an empty string.
std::vector<std::string> obstaclesIn(const Document& document) {
    const auto why = [&](Metric metric) {
        return whyUnmeasured(metric, document.graph(), document.types, document.trace());
    };
    std::vector<std::string> reasons{"", why(Metric::Error)};
    while (reasons.size() < std::size(kColouringNames)) {
        reasons.push_back(why(metricOf(static_cast<Colouring>(reasons.size()))));
    }
    return reasons;
}

}  // namespace

/// It takes a second line, or more, rather than leave an entry out.
class Legend final : public QWidget {
public:
    Legend(const GraphCanvas& canvas, QWidget* parent) : QWidget(parent), canvas_(canvas) {}

    void refresh() {
        setMinimumHeight(kRowHeight * arrange([](const LegendEntry&, double, const QRectF&) {}));
        update();
    }

protected:
    void resizeEvent(QResizeEvent* /*event*/) override { refresh(); }

    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.translate(0, (height() - minimumHeight()) / 2.0);
        arrange([&](const LegendEntry& entry, double radius, const QRectF& label) {
            paintBadge(painter, {label.left() - 4 - radius, label.center().y()}, radius, entry.swatch);
            painter.setFont(textFont(11));
            painter.setPen(theme().muted);
            painter.drawText(label, Qt::AlignVCenter, entry.label);
        });
    }

private:
    static constexpr int kRowHeight = 16;

    /// Calls `visit` with each entry, the radius of its badge and the place of its label. Returns the count of rows.
    template <class Visit>
    int arrange(const Visit& visit) const {
        std::vector<LegendEntry> entries = legendOf(canvas_.colouring(), canvas_.heat());
        if (const Scene* scene = canvas_.scene();
            scene && !canvas_.heat().overlay && canvas_.colouring() != Colouring::Verdict) {
            std::erase_if(entries, [&](const LegendEntry& entry) {
                for (unsigned category = 0; scene->categories >> category != 0; ++category) {
                    const bool used = (scene->categories >> category & 1U) != 0;
                    if (used && theme().colourOf(static_cast<OpCategory>(category)) == entry.swatch.colour)
                        return false;
                }
                return true;
            });
        }
        const QFontMetricsF font(textFont(11));
        int row = 0;
        double x = 0;
        for (const LegendEntry& entry : entries) {
            const double radius = entry.swatch.sign.isNull() ? 4 : 7.5;
            const double length = font.horizontalAdvance(entry.label) + 1;
            if (x > 0 && x + 2 * radius + 4 + length > width()) {
                x = 0;
                ++row;
            }
            const QRectF label(x + 2 * radius + 4, row * kRowHeight, length, kRowHeight);
            visit(entry, radius, label);
            x = label.right() + 10;
        }
        return row + 1;
    }

    const GraphCanvas& canvas_;
};

GraphFooter::GraphFooter(Workspace& workspace, GraphCanvas& canvas, QWidget* page)
    : QFrame(page),
      workspace_(workspace),
      canvas_(&canvas),
      surveying_(workspace.jobs()),
      measuring_(workspace.jobs()),
      legend_(new Legend(canvas, this)),
      picker_(new QToolButton(this)),
      colourings_(new QActionGroup(this)) {
    setObjectName("pageFooter");
    // Room for two lines of legend, so that the canvas seldom changes size with the colouring.
    setMinimumHeight(39);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(6, 3, 6, 3);
    row->setSpacing(0);
    row->addWidget(picker_);
    row->addSpacing(8);
    row->addWidget(legend_, 1);
    addColourPicker();
    addHighlightActions();
    addZoomButtons();
    connect(canvas_, &GraphCanvas::lookChanged, this, [this] { legend_->refresh(); });
    connect(&workspace, &Workspace::documentChanged, this, &GraphFooter::showDocument);
    if (workspace.document()) showDocument();
}

void GraphFooter::addColourPicker() {
    auto* menu = new QMenu(tr("Colour &By"), this);
    for (const char* name : kColouringNames) {
        const auto colouring = static_cast<Colouring>(menu->actions().size());
        QAction* action = colourings_->addAction(menu->addAction(tr(name)));
        action->setCheckable(true);
        action->setEnabled(false);
        connect(action, &QAction::triggered, this, [this, colouring] { colourBy(colouring); });
    }
    parentWidget()->addAction(menu->menuAction());
    picker_->setObjectName("colourPicker");
    picker_->setToolTip(tr("What the colours show"));
    picker_->setStyleSheet("QToolButton::menu-indicator { image: none; }");
    picker_->setPopupMode(QToolButton::InstantPopup);
    picker_->setMenu(menu);
    colourBy(Colouring::Category);
}

void GraphFooter::showDocument() {
    const Colouring kept = workspace_.replacedSameModel() ? chosen_ : Colouring::Category;
    colourBy(workspace_.document()->compared() ? Colouring::Verdict : Colouring::Category);
    for (QAction* action : colourings_->actions()) action->setEnabled(false);
    surveying_.start(
        tr("Measuring the nodes"), [document = workspace_.document()](Progress&) { return obstaclesIn(*document); },
        [this, kept](const std::vector<std::string>& reasons) {
            for (std::size_t i = 0; i < reasons.size(); ++i) {
                QAction* action = colourings_->actions().at(static_cast<qsizetype>(i));
                action->setEnabled(reasons[i].empty());
                action->setText(tr(kColouringNames[i]) + display(reasons[i].empty() ? "" : " (" + reasons[i] + ")"));
            }
            if (kept > Colouring::Verdict && reasons[static_cast<std::size_t>(kept)].empty()) colourBy(kept);
        });
}

void GraphFooter::colourBy(Colouring colouring) {
    const auto show = [this, colouring](std::shared_ptr<const Overlay> overlay) {
        chosen_ = colouring;
        colourings_->actions().at(static_cast<int>(colouring))->setChecked(true);
        picker_->setText(tr(kColouringNames[static_cast<int>(colouring)]) + tr(" ▾"));
        canvas_->setColouring(colouring, std::move(overlay));
    };
    measuring_.cancel();
    if (colouring <= Colouring::Verdict) return show(nullptr);
    measuring_.start(
        tr("Measuring the nodes"),
        [document = workspace_.document(), colouring](Progress&) {
            return std::make_shared<const Overlay>(document, metricOf(colouring));
        },
        show);
}

void GraphFooter::addHighlightActions() {
    const auto addSwitch = [this](const QString& text, const QString& keys) {
        QAction* action = parentWidget()->addAction(text);
        action->setCheckable(true);
        action->setShortcut(QKeySequence(keys));
        return action;
    };
    QAction* upstream = addSwitch(tr("Highlight U&pstream"), "U");
    QAction* downstream = addSwitch(tr("Highlight &Downstream"), "D");
    const auto reach = [this, upstream, downstream](Reach wanted) {
        upstream->setChecked(wanted == Reach::Upstream);
        downstream->setChecked(wanted == Reach::Downstream);
        canvas_->setReach(wanted);
    };
    connect(upstream, &QAction::triggered, this, [reach](bool on) { reach(on ? Reach::Upstream : Reach::Neighbours); });
    connect(downstream, &QAction::triggered, this,
            [reach](bool on) { reach(on ? Reach::Downstream : Reach::Neighbours); });
    connect(canvas_, &GraphCanvas::cleared, this, [reach] { reach(Reach::Neighbours); });

    auto* status = new QLabel(this);
    status->setObjectName("highlighted");
    status->setTextFormat(Qt::PlainText);
    status->setContentsMargins(8, 0, 8, 0);
    layout()->addWidget(status);
    connect(canvas_, &GraphCanvas::lookChanged, this, [this, status, upstream] {
        const Highlight& lit = canvas_->highlight();
        const QString count = display(countOf(lit.nodeCount, "node"));
        const QString paths = lit.nodeCount == 0 ? tr("No path") : tr("Paths: %1").arg(count);
        const QString stream = (upstream->isChecked() ? tr("Upstream: %1") : tr("Downstream: %1")).arg(count);
        status->setText(canvas_->showsPaths() ? paths : stream);
        status->setVisible(lit.dims());
    });

    QAction* minimap = addSwitch(tr("&Minimap"), "M");
    minimap->setChecked(true);
    connect(minimap, &QAction::toggled, canvas_, &GraphCanvas::showMinimap);
}

void GraphFooter::addZoomButtons() {
    const auto addButton = [&](const QString& text, const QString& face, const QString& keys, auto act) {
        QAction* action = parentWidget()->addAction(text);
        action->setIconText(face);
        action->setToolTip(QString(text).remove(u'&'));
        action->setShortcuts(QKeySequence::listFromString(keys));
        connect(action, &QAction::triggered, this, act);
        auto* button = new QToolButton(this);
        button->setDefaultAction(action);
        layout()->addWidget(button);
        return action;
    };
    const auto zoomBy = [this](double factor) { canvas_->zoomBy(factor, QRectF(canvas_->rect()).center()); };
    addButton(tr("Zoom O&ut"), tr("−"), "Ctrl+-; Shift+Down", [zoomBy] { zoomBy(1 / kZoomStep); });
    QAction* actual = addButton(tr("&Actual Size"), tr("100%"), "Ctrl+0; Backspace; Shift+Backspace",
                                [this, zoomBy] { zoomBy(1 / canvas_->zoom()); });
    addButton(tr("Zoom &In"), tr("+"), "Ctrl++; Ctrl+=; Shift+Up", [zoomBy] { zoomBy(kZoomStep); });
    addButton(tr("&Fit to Window"), tr("Fit"), "F", [this] { canvas_->fit(); });
    connect(canvas_, &GraphCanvas::zoomChanged, this, [this, actual] {
        const double percent = canvas_->zoom() * 100;
        actual->setIconText(percent < 1 ? tr("<1%") : QString::number(qRound(percent)) + u'%');
    });
}

}  // namespace opscope::viewer
