#include "compare/answer_view.h"

#include <QFormLayout>
#include <QPainter>

#include "graph/colouring.h"
#include "shell/labels.h"
#include "shell/theme.h"

namespace opscope::viewer {

AnswerView::AnswerView(QWidget* parent) : QWidget(parent) {
    title_ = new LineLabel(Qt::ElideMiddle, this);
    title_->setObjectName("answer");
    title_->setFont(textFont(16, true));
    coverage_ = plainLabel({}, this, true);
    coverage_->setObjectName("coverage");
    coverage_->setWordWrap(true);  // Never elided: what went unchecked comes last.
    facts_ = new QFormLayout;
    facts_->setHorizontalSpacing(14);
    facts_->setVerticalSpacing(3);
    facts_->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(50, 13, 16, 12);
    column->setSpacing(7);
    column->addWidget(title_);
    column->addLayout(facts_);
    column->addWidget(coverage_);
}

void AnswerView::present(const Answer& answer) {
    tone_ = answer.tone;
    title_->setText(QString::fromStdString(answer.title));
    coverage_->setText(QString::fromStdString(answer.coverage));
    while (facts_->rowCount() > 0) facts_->removeRow(0);
    for (const auto& [name, text] : answer.facts) {
        auto* fact = new LineLabel(Qt::ElideRight, this);
        fact->setObjectName(QString::fromStdString("fact" + name));
        fact->setText(QString::fromStdString(text));
        facts_->addRow(plainLabel(QString::fromStdString(name), this, true), fact);
    }
    update();
}

void AnswerView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), theme().tint(theme().colourOf(tone_)));
    painter.fillRect(0, height() - 1, width(), 1, theme().border);
    painter.setRenderHint(QPainter::Antialiasing);
    paintBadge(painter, QPointF(27, title_->geometry().center().y() + 1), 11, swatchOf(tone_));
}

}  // namespace opscope::viewer
