#include "panes/row_view.h"

#include <algorithm>
#include <cmath>

#include <QAbstractItemDelegate>
#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <QTextLayout>

#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr double kMargin = 14;
constexpr std::size_t kLongestText = 600;

bool isLink(const Row& row) {
    return !row.link.empty() || row.frame != 0;
}

/// Measures wrapped text, and draws it too if it has a painter.
struct Typesetter {
    QPainter* painter;

    /// Returns the height taken.
    double put(const std::string& raw, const QFont& font, const QColor& ink, QPointF at, double width) const {
        if (raw.empty()) return 0;
        QString text = display(std::string_view(raw).substr(0, kLongestText));
        if (raw.size() > kLongestText) text += u'…';
        // Names have no spaces, so offer a break after each underscore and dot.
        for (const QChar joint : {u'_', u'.'}) text.replace(joint, QString(joint) + u'\u200b');
        QTextLayout layout(text, font);
        QTextOption option;
        option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
        layout.setTextOption(option);
        double height = 0;
        layout.beginLayout();
        for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine()) {
            line.setLineWidth(std::max(width, 20.0));
            line.setPosition({0, height});
            height += std::ceil(line.height()) + 1;
        }
        layout.endLayout();
        if (painter != nullptr) {
            painter->setPen(ink);
            layout.draw(painter, at);
        }
        return height;
    }

    /// Returns the width taken.
    double putTag(const Row& row, QPointF topRight) const {
        if (row.tag.empty()) return 0;
        const QFont font = textFont(10, true);
        const QString text = display(row.tag);
        const double width = QFontMetricsF(font).horizontalAdvance(text) + 14;
        if (painter != nullptr) {
            const QRectF pill(topRight.x() - width, topRight.y() - 1, width, 17);
            const QColor colour = row.tone ? theme().colourOf(row.tone) : theme().muted;
            painter->setPen(Qt::NoPen);
            painter->setBrush(theme().tint(colour));
            painter->drawRoundedRect(pill, 8.5, 8.5);
            painter->setPen(colour);
            painter->setFont(font);
            painter->drawText(pill, Qt::AlignCenter, text);
        }
        return width + 6;
    }

    double putBar(const Row& row, QPointF at, double width) const {
        const double number = QFontMetricsF(textFont(12)).horizontalAdvance(display(row.detail)) + 2;
        const double height = put(row.text, textFont(12), theme().text, at + QPointF(0, 3), width - number - 8) + 5;
        put(row.detail, textFont(12), theme().muted, at + QPointF(width - number, 3), number);
        if (painter != nullptr) {
            painter->setPen(Qt::NoPen);
            painter->setBrush(mix(theme().panel, theme().accent, 0.55F));
            painter->drawRoundedRect(QRectF(at.x(), at.y() + height, std::max(3.0, width * row.share), 3), 1.5, 1.5);
        }
        return height + 3;
    }

    /// Returns the row's height.
    double putRow(const Row& row, const QRectF& cell) const {
        const Theme& colours = theme();
        const double above = row.kind == RowKind::Heading ? 14 : row.kind == RowKind::Title ? 12 : 3;
        const QPointF at(cell.left() + kMargin, cell.top() + above);
        const double whole = cell.width() - 2 * kMargin;
        const double width = whole - putTag(row, at + QPointF(whole, row.kind == RowKind::Title ? 3 : 0));
        const QColor ink = isLink(row) ? colours.accent : colours.text;
        double height = 0;
        switch (row.kind) {
        case RowKind::Title:
            height = put(row.text, textFont(17, true), colours.text, at, width) + 1;
            height += put(row.detail, textFont(12), colours.muted, at + QPointF(0, height), whole);
            break;
        case RowKind::Heading:
            height = put(row.text, textFont(12, true), colours.text, at, width) + 1;
            break;
        case RowKind::Pair: {
            const double key = std::round(std::min(whole * 0.42, 150.0));
            height = std::max(put(row.text, textFont(12), colours.muted, at, key - 6),
                              put(row.detail, textFont(12), ink, at + QPointF(key, 0), width - key));
            height -= 1;
            break;
        }
        case RowKind::Item:
            height = put(row.text, textFont(12), ink, at, width);
            height += put(row.detail, textFont(11), colours.muted, at + QPointF(0, height), whole);
            break;
        case RowKind::Step:
            height = put(row.text, textFont(11), colours.muted, at + QPointF(18, 0), width - 18);
            height += put(row.detail, textFont(12), colours.text, at + QPointF(18, height), whole - 18) + 2;
            break;
        case RowKind::Bar:
            height = putBar(row, at, width);
            break;
        case RowKind::Aside:
            height = put(row.text, textFont(11), colours.muted, at, width) - 2;
            break;
        case RowKind::Note:
            height = put(row.text, textFont(12), row.tone ? colours.colourOf(row.tone) : colours.muted, at, width);
            break;
        }
        return above + height + 2;
    }
};

class RowDelegate final : public QAbstractItemDelegate {
public:
    RowDelegate(RowView* view, const RowModel& model) : QAbstractItemDelegate(view), view_(*view), model_(model) {}

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& index) const override {
        return {1, static_cast<int>(Typesetter{nullptr}.putRow(model_.rowAt(index), {0, 0, width(), 0}))};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const Row& row = model_.rowAt(index);
        const QRectF cell(0, option.rect.top(), width(), option.rect.height());
        const bool marked = row.frame != 0 && row.frame == view_.markedFrame();
        const bool hovered = isLink(row) && option.state.testFlag(QStyle::State_MouseOver);
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        if (marked || hovered || option.state.testFlag(QStyle::State_HasFocus)) {
            painter->setPen(Qt::NoPen);
            painter->setBrush(marked ? theme().tint(theme().accent) : mix(theme().panel, theme().text, 0.06F));
            painter->drawRoundedRect(cell.adjusted(7, 0, -7, 0), 5, 5);
        }
        Typesetter{painter}.putRow(row, cell);
        if (row.kind == RowKind::Step) paintLink(*painter, cell, index);
        painter->restore();
    }

private:
    void paintLink(QPainter& painter, const QRectF& cell, const QModelIndex& index) const {
        const auto joined = [&](int offset) {
            const QModelIndex other = index.siblingAtRow(index.row() + offset);
            return other.isValid() && model_.rowAt(other).kind == RowKind::Step;
        };
        const QPointF dot(kMargin + 4, cell.top() + 10);
        painter.setPen(QPen(theme().border, 2));
        if (joined(-1)) painter.drawLine(dot, QPointF(dot.x(), cell.top()));
        if (joined(1)) painter.drawLine(dot, QPointF(dot.x(), cell.bottom()));
        painter.setPen(QPen(theme().accent, 1.5));
        painter.setBrush(theme().panel);
        painter.drawEllipse(dot, 3.5, 3.5);
    }

    /// Room is always left for the scroll bar, so that its coming and going cannot change the wrapping.
    double width() const { return view_.width() - 6; }

    const RowView& view_;
    const RowModel& model_;
};

}  // namespace

void RowModel::setRows(Rows rows) {
    beginResetModel();
    rows_ = std::move(rows);
    endResetModel();
}

int RowModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

QVariant RowModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::AccessibleTextRole)) return {};
    const Row& row = rowAt(index);
    QString text = display(row.text);
    if (!row.detail.empty()) text += QStringLiteral(": ") + display(row.detail);
    if (!row.tag.empty()) text += QStringLiteral(" (") + display(row.tag) + u')';
    return text;
}

RowView::RowView(QWidget* parent) : QListView(parent), model_(new RowModel(this)) {
    setModel(model_);
    setItemDelegate(new RowDelegate(this, *model_));
    setFrameShape(QFrame::NoFrame);
    setResizeMode(Adjust);
    setWordWrap(true);  // Makes a change of width measure the rows again.
    setVerticalScrollMode(ScrollPerPixel);
    verticalScrollBar()->setSingleStep(20);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMouseTracking(true);
    viewport()->setAttribute(Qt::WA_Hover);
    connect(this, &QListView::clicked, this, &RowView::follow);
    connect(this, &QListView::entered, this, [this](const QModelIndex& index) {
        viewport()->setCursor(isLink(model_->rowAt(index)) ? Qt::PointingHandCursor : Qt::ArrowCursor);
    });
}

void RowView::setRows(Rows rows) {
    model_->setRows(std::move(rows));
    executeDelayedItemsLayout();
    scrollToTop();
}

void RowView::markFrame(StackId frame) {
    markedFrame_ = frame;
    viewport()->update();
}

void RowView::resizeEvent(QResizeEvent* event) {
    QListView::resizeEvent(event);
    executeDelayedItemsLayout();  // Qt would wait 100 ms, with the pane blank or its rows overlapping.
}

void RowView::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
        follow(currentIndex());
    } else {
        QListView::keyPressEvent(event);
    }
}

void RowView::follow(const QModelIndex& index) {
    if (!index.isValid()) return;
    const Row row = model_->rowAt(index);  // A copy: following it replaces the rows.
    if (isLink(row)) emit followed(row);
}

}  // namespace opscope::viewer
