#include "conv/conv_controls.h"

#include <algorithm>

#include <QCheckBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPainter>
#include <QStyledItemDelegate>

#include <opscope/analysis/duration_text.h>
#include <opscope/base/error.h>
#include <opscope/base/text.h>

#include "shell/labels.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

using conv::ConvPlan;

enum CardRole : std::uint16_t { Detail = Qt::UserRole, Footnote, Copies, CopyShare, MultiplyShare };

struct PlanField {
    const char* name;
    std::int64_t ConvPlan::* number;
    std::vector<std::int64_t> ConvPlan::* list;
};

constexpr PlanField kFields[] = {{"extraFieldDims", &ConvPlan::extraFieldDims, nullptr},
                                 {"dilatePostConv", nullptr, &ConvPlan::dilatePostConv},
                                 {"expandDims", nullptr, &ConvPlan::expandDims},
                                 {"outChanFlattenDims", nullptr, &ConvPlan::outChanFlattenDims},
                                 {"flattenDims", nullptr, &ConvPlan::flattenDims},
                                 {"combineConvGroupsFactor", &ConvPlan::combineConvGroupsFactor, nullptr},
                                 {"convGroupGrainSize", &ConvPlan::convGroupGrainSize, nullptr},
                                 {"inChanGrainSize", &ConvPlan::inChanGrainSize, nullptr},
                                 {"outChanGrainSize", &ConvPlan::outChanGrainSize, nullptr}};

QString timeLabel(double nanoseconds) {
    return QString::fromStdString(durationText(nanoseconds));
}

QString usefulText(double share) {
    return QObject::tr("%1% useful").arg(100 * share, 0, 'f', share < 0.1 ? 1 : 0);
}

/// Three lines of text, the first bold. A plan's card also has a bar of its costs.
class CardDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const Theme& colours = theme();
        const bool current = option.state.testFlag(QStyle::State_Selected);
        const bool plan = index.data(CopyShare).isValid();
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(current ? colours.accent : colours.border);
        painter->setBrush(current ? colours.tint(colours.accent) : colours.card);
        painter->drawRoundedRect(QRectF(option.rect).adjusted(0.5, 0.5, plan ? -0.5 : -5.5, -4.5), 6, 6);
        QRect line(option.rect.left() + 9, option.rect.top() + 4, option.rect.width() - 18, 16);
        const auto write = [&](int role, const QColor& colour) {
            painter->setFont(textFont(11, role == Qt::DisplayRole));
            painter->setPen(colour);
            painter->drawText(
                line, Qt::AlignVCenter,
                painter->fontMetrics().elidedText(index.data(role).toString(), Qt::ElideRight, line.width()));
            line.translate(0, 16);
        };
        write(Qt::DisplayRole, colours.text);
        write(Detail, index.data(Copies).toBool() ? colours.number : colours.text);
        write(Footnote, colours.muted);
        if (plan) {
            const QRectF copy(line.left(), line.top() + 2, line.width() * index.data(CopyShare).toDouble(), 4);
            painter->fillRect(copy, colours.number);
            painter->fillRect(QRectF(copy.topRight(), QSizeF(line.width() * index.data(MultiplyShare).toDouble(), 4)),
                              colours.accent);
        }
        painter->restore();
    }

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& index) const override {
        if (index.data(CopyShare).isValid()) return {100, 68};
        const auto widthOf = [&](int role) {
            return QFontMetrics(textFont(11, role == Qt::DisplayRole)).horizontalAdvance(index.data(role).toString());
        };
        return {std::max({widthOf(Qt::DisplayRole), widthOf(Detail), widthOf(Footnote)}) + 25, 61};
    }
};

void showCards(QListWidget& list, const char* name) {
    list.setObjectName(name);
    list.setItemDelegate(new CardDelegate(&list));
    list.setFrameShape(QFrame::NoFrame);
    list.setHorizontalScrollMode(QListView::ScrollPerPixel);
    list.setVerticalScrollMode(QListView::ScrollPerPixel);
    list.viewport()->setAutoFillBackground(false);
}

std::vector<std::int64_t> numbersIn(const QString& text, const PlanField& field) {
    std::vector<std::int64_t> numbers;
    for (const QString& word : QString(text).replace(u',', u' ').split(u' ', Qt::SkipEmptyParts)) {
        bool whole = false;
        numbers.push_back(word.toLongLong(&whole));
        if (whole && (field.list != nullptr || numbers.size() == 1)) continue;
        fail(std::string(field.name) + " cannot be " + quote(text.toStdString()),
             field.list != nullptr ? "give whole numbers, such as 1, 0" : "give one whole number");
    }
    return numbers;
}

}  // namespace

QString sentenceOf(const Diagnostic& why) {
    return display(why.cause + (why.remedy.empty() ? "" : "; " + why.remedy));
}

StepStrip::StepStrip(QWidget* parent) : QListWidget(parent) {
    showCards(*this, "convSteps");
    setFlow(LeftToRight);
    setFixedHeight(71);
    setFocusPolicy(Qt::NoFocus);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
}

void StepStrip::present(const ConvReport& report) {
    clear();
    for (const StepReport& reported : report.steps) {
        const conv::ConvStep& step = reported.step;
        auto* card = new QListWidgetItem(QString::fromStdString(step.name()), this);
        if (step.dim) card->setText(card->text() + u' ' + QString::number(*step.dim));
        const bool multiplies = step.kind == conv::StepKind::Convolve;
        QString detail = step.isView() ? tr("view") : tr("copy %1").arg(display(formatBytes(step.bytesCopied())));
        if (multiplies) detail = tr("multiply");
        if (reported.timeNs) detail += QStringLiteral(" · ") + timeLabel(*reported.timeNs);
        card->setData(Detail, detail);
        card->setData(Copies, !multiplies && !step.isView());
        card->setData(Footnote, usefulText(step.usefulShare));
        card->setToolTip(plainTooltip(display(step.explanation())));
    }
}

PlanEditor::PlanEditor(QWidget* parent)
    : QWidget(parent),
      list_(new QListWidget(this)),
      swap_(new QCheckBox(tr("swap"), this)),
      json_(new QLineEdit(this)),
      refusal_(plainLabel({}, this)) {
    setFixedWidth(310);
    showCards(*list_, "convPlans");
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    auto* form = new QFormLayout;
    form->setVerticalSpacing(2);
    for (const PlanField& field : kFields) {
        auto* edit = fields_.emplace_back(new QLineEdit(this));
        edit->setObjectName(field.name);
        if (field.list != nullptr) edit->setPlaceholderText(tr("none"));
        form->addRow(plainLabel(QLatin1String(field.name), this, true), edit);
        connect(edit, &QLineEdit::editingFinished, this, [this, edit] {
            if (edit->isModified()) readFields();
        });
    }
    form->insertRow(2, plainLabel(QStringLiteral("swapOperands"), this, true), swap_);
    setTabOrder(fields_[1], swap_);
    setTabOrder(fields_.back(), json_);
    json_->setObjectName("planJson");
    json_->setFont(codeFont(11));
    json_->setToolTip(tr("The plan as JSON. Change it and press Enter"));
    refusal_->setObjectName("planRefused");
    refusal_->setFont(textFont(12, true));
    refusal_->setWordWrap(true);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(12, 10, 12, 10);
    const auto addCaption = [&](const QString& text) {
        QLabel* caption = plainLabel(text, this);
        caption->setFont(textFont(12, true));
        column->addWidget(caption);
    };
    addCaption(tr("Plans, by estimated time on one core"));
    column->addWidget(list_, 1);
    addCaption(tr("Edit the plan"));
    column->addLayout(form);
    column->addWidget(json_);
    column->addWidget(refusal_);

    connect(swap_, &QCheckBox::clicked, this, [this] { readFields(); });
    connect(json_, &QLineEdit::returnPressed, this,
            [this] { attempt([this] { return conv::parsePlan(json_->text().toStdString()); }); });
    const auto chooseRow = [this] {
        if (list_->currentRow() >= 0) chosen(plans_[static_cast<std::size_t>(list_->currentRow())].plan);
    };
    connect(list_, &QListWidget::currentRowChanged, this, chooseRow);
    connect(list_, &QListWidget::itemClicked, this, chooseRow);  // The way back from a refused edit.
}

void PlanEditor::present(const ConvReport& report) {
    const ConvPlan& plan = report.chosen.plan;
    const auto isShown = [&](const conv::PlanCost& cost) { return cost.plan == plan; };
    const QSignalBlocker quiet(list_);
    list_->clear();
    plans_ = report.weighed;
    if (std::none_of(plans_.begin(), plans_.end(), isShown)) plans_.insert(plans_.begin(), report.chosen);
    double longest = 1;
    for (const conv::PlanCost& cost : plans_) longest = std::max(longest, cost.totalNs());
    for (const conv::PlanCost& cost : plans_) {
        auto* card = new QListWidgetItem(display(toString(cost.plan)), list_);
        card->setToolTip(plainTooltip(card->text()));
        card->setData(Detail, timeLabel(cost.totalNs()) + QStringLiteral(" · ") + usefulText(cost.usefulShare));
        card->setData(Footnote, tr("copy %1 + multiply %2").arg(timeLabel(cost.copyNs), timeLabel(cost.multiplyNs)));
        card->setData(CopyShare, cost.copyNs / longest);
        card->setData(MultiplyShare, cost.multiplyNs / longest);
        if (isShown(cost)) list_->setCurrentItem(card);
    }
    for (std::size_t index = 0; index < fields_.size(); ++index) {
        const PlanField& field = kFields[index];
        QStringList words;
        for (const std::int64_t number : field.list != nullptr ? plan.*field.list : std::vector{plan.*field.number}) {
            words << QString::number(number);
        }
        fields_[index]->setText(words.join(QStringLiteral(", ")));
    }
    swap_->setChecked(plan.swapOperands);
    json_->setText(QString::fromStdString(toJson(plan)));
    json_->setCursorPosition(0);
    refusal_->hide();
}

void PlanEditor::refuse(const Diagnostic& why) {
    refusal_->setText(tr("Refused: %1. The last legal plan is still shown.").arg(sentenceOf(why)));
    refusal_->show();
}

void PlanEditor::readFields() {
    attempt([this] {
        ConvPlan plan{.swapOperands = swap_->isChecked()};
        for (std::size_t index = 0; index < fields_.size(); ++index) {
            const PlanField& field = kFields[index];
            const std::vector<std::int64_t> numbers = numbersIn(fields_[index]->text(), field);
            if (field.list != nullptr) {
                plan.*field.list = numbers;
            } else if (!numbers.empty()) {
                plan.*field.number = numbers.front();
            }
        }
        return plan;
    });
}

void PlanEditor::attempt(const std::function<ConvPlan()>& read) {
    try {
        chosen(read());
    } catch (const Error& error) {
        refuse(error.diagnostic());
    }
}

}  // namespace opscope::viewer
