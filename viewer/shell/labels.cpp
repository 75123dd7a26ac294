#include "shell/labels.h"

#include <QEvent>
#include <QPainter>

#include "shell/theme.h"

namespace opscope::viewer {

QLabel* plainLabel(const QString& text, QWidget* parent, bool muted) {
    auto* label = new QLabel(parent);
    label->setTextFormat(Qt::PlainText);
    label->setProperty("muted", muted);
    label->setText(text);
    return label;
}

LineLabel::LineLabel(Qt::TextElideMode mode, QWidget* parent, bool muted) : QLabel(parent), mode_(mode) {
    setTextFormat(Qt::PlainText);
    setProperty("muted", muted);
}

QSize LineLabel::minimumSizeHint() const {
    return {0, fontMetrics().height()};
}

bool LineLabel::event(QEvent* event) {
    if (event->type() == QEvent::ToolTip) setToolTip(sizeHint().width() > width() ? plainTooltip(text()) : QString());
    return QLabel::event(event);
}

void LineLabel::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setPen(property("muted").toBool() ? theme().muted : theme().text);
    // One more pixel, since the size hint rounds the text's width down.
    painter.drawText(rect(), static_cast<int>(alignment()), fontMetrics().elidedText(text(), mode_, width() + 1));
}

}  // namespace opscope::viewer
