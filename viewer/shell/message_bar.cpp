#include "shell/message_bar.h"

#include <QBoxLayout>
#include <QPainter>
#include <QToolButton>

#include "shell/labels.h"

namespace opscope::viewer {

MessageBar::MessageBar(const QString& name, QColor Theme::* colour, QWidget* parent)
    : QWidget(parent), colour_(colour), label_(plainLabel({}, this)), row_(new QHBoxLayout(this)) {
    setObjectName(name + "Bar");
    label_->setObjectName(name);
    label_->setWordWrap(true);
    label_->setMinimumWidth(1);  // Otherwise one long path would widen the window.
    label_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    row_->setContentsMargins(14, 5, 10, 5);
    row_->addWidget(label_, 1);
    addButton(tr("Dismiss"), [this] { hide(); });
    hide();
}

void MessageBar::addButton(const QString& text, std::function<void()> act) {
    auto* button = new QToolButton(this);
    button->setText(text);
    connect(button, &QToolButton::clicked, this, std::move(act));
    row_->insertWidget(1, button, 0, Qt::AlignTop);
}

void MessageBar::say(const QString& text) {
    constexpr int kLongest = 2000;
    label_->setText(text.left(kLongest).trimmed());
    show();
}

void MessageBar::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), theme().tint(theme().*colour_));
    painter.fillRect(0, 0, 4, height(), theme().*colour_);
}

}  // namespace opscope::viewer
