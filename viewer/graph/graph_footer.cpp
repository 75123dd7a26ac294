#include "graph/graph_footer.h"

#include <QAction>
#include <QBoxLayout>
#include <QPainter>
#include <QToolButton>

#include "graph/graph_canvas.h"
#include "shell/document.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {

constexpr double kZoomStep = 1.25;

class Legend final : public QWidget {
public:
    using QWidget::QWidget;

    void setColouring(Colouring colouring) {
        colouring_ = colouring;
        update();
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        const QFont font = textFont(11);
        double x = 0;
        for (const LegendEntry& entry : legendOf(colouring_)) {
            const double radius = entry.swatch.sign.isNull() ? 4 : 7.5;
            const QRectF label(x + 2 * radius + 5, 0, QFontMetricsF(font).horizontalAdvance(entry.label) + 1, height());
            if (label.right() > width()) break;
            paintBadge(painter, {x + radius, height() / 2.0}, radius, entry.swatch);
            painter.setFont(font);
            painter.setPen(theme().muted);
            painter.drawText(label, Qt::AlignVCenter, entry.label);
            x = label.right() + 13;
        }
    }

private:
    Colouring colouring_ = Colouring::Category;
};

GraphFooter::GraphFooter(Workspace& workspace, GraphCanvas& canvas, QWidget* page)
    : QFrame(page), canvas_(&canvas), legend_(new Legend(this)) {
    setObjectName("pageFooter");
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(14, 3, 6, 3);
    row->setSpacing(0);
    row->addWidget(legend_, 1);

    QAction* byVerdict = page->addAction(tr("Colour by &Verdict"));
    byVerdict->setCheckable(true);
    byVerdict->setEnabled(false);
    connect(byVerdict, &QAction::toggled, this, [this](bool on) {
        const Colouring colouring = on ? Colouring::Verdict : Colouring::Category;
        canvas_->setColouring(colouring);
        legend_->setColouring(colouring);
    });
    const auto showDocument = [&workspace, byVerdict] {
        byVerdict->setEnabled(workspace.document()->compared());
        byVerdict->setChecked(workspace.document()->compared());
    };
    connect(&workspace, &Workspace::documentChanged, this, showDocument);
    if (workspace.document()) showDocument();
    addZoomButtons();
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
