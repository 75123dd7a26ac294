#include "tensor/tensor_list.h"

#include <algorithm>

#include <QPainter>

#include <opscope/ir/describe.h>

#include "shell/document.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr int kDetailRole = Qt::UserRole;
constexpr int kMarkRole = Qt::UserRole + 1;

class Delegate final : public QAbstractItemDelegate {
public:
    using QAbstractItemDelegate::QAbstractItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
        return {100, TensorList::kRowHeight};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        if (option.state.testFlag(QStyle::State_Selected)) painter->fillRect(option.rect, theme().tint(theme().accent));
        if (const QVariant mark = index.data(kMarkRole); mark.isValid()) {
            painter->fillRect(option.rect.x() + 3, option.rect.y() + 5, 3, option.rect.height() - 10,
                              mark.value<QColor>());
        }
        const QRect text = option.rect.adjusted(12, 4, -6, -4);
        // Exporters' names differ at their ends, and so do the instances of one value.
        const auto line = [&](int role, Qt::Alignment where, Qt::TextElideMode mode) {
            painter->drawText(text, static_cast<int>(where),
                              painter->fontMetrics().elidedText(index.data(role).toString(), mode, text.width()));
        };
        painter->setFont(textFont(12));
        painter->setPen(theme().text);
        line(Qt::DisplayRole, Qt::AlignTop, Qt::ElideLeft);
        painter->setFont(textFont(10));
        painter->setPen(theme().muted);
        line(kDetailRole, Qt::AlignBottom, Qt::ElideMiddle);
    }
};

}  // namespace

struct TensorList::Model final : QAbstractListModel {
    using QAbstractListModel::QAbstractListModel;

    void reset(std::shared_ptr<const Tensors> source, std::vector<TensorEntry> rows) {
        beginResetModel();
        tensors = std::move(source);
        entries = std::move(rows);
        endResetModel();
    }

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(entries.size());
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) return {};
        const TensorEntry& entry = entries[index.row()];
        switch (role) {
        case Qt::DisplayRole:
            return display(labelOf(tensors->document->graph(), entry.value));
        case kDetailRole:
            return display(tensors->catalogue.describe(entry));
        case Qt::ToolTipRole:
            return plainTooltip(data(index, Qt::DisplayRole).toString() + u'\n' + data(index, kDetailRole).toString());
        case kMarkRole:
            return entry.judgement != nullptr ? QVariant(theme().colourOf(entry.judgement->verdict)) : QVariant();
        default:
            return {};
        }
    }

    std::shared_ptr<const Tensors> tensors;
    std::vector<TensorEntry> entries;
};

TensorList::TensorList(QWidget* parent) : QListView(parent), model_(new Model(this)) {
    setModel(model_);
    setItemDelegate(new Delegate(this));
    setUniformItemSizes(true);
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    connect(this, &QListView::clicked, this, [this](const QModelIndex& index) { pick(index.row()); });
}

void TensorList::present(std::shared_ptr<const Tensors> tensors, std::vector<TensorEntry> entries) {
    model_->reset(std::move(tensors), std::move(entries));
}

void TensorList::mark(const std::optional<TensorEntry>& entry) {
    const std::vector<TensorEntry>& entries = model_->entries;
    const auto found = std::find_if(entries.begin(), entries.end(), [&](const TensorEntry& listed) {
        return entry && listed.value == entry->value && listed.observed == entry->observed;
    });
    marking_ = true;
    setCurrentIndex(found == entries.end() ? QModelIndex() : model_->index(static_cast<int>(found - entries.begin())));
    scrollTo(currentIndex());
    marking_ = false;
}

void TensorList::selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) {
    QListView::selectionChanged(selected, deselected);
    if (!marking_ && !selected.isEmpty()) pick(selected.front().top());
}

void TensorList::pick(int row) {
    const TensorEntry entry = model_->entries[row];  // A copy, since the list may be filled anew meanwhile.
    picked(entry);
}

}  // namespace opscope::viewer
