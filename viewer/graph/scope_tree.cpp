#include "graph/scope_tree.h"

#include <unordered_map>

#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>

#include <opscope/base/text.h>

#include "graph/navigation_bar.h"
#include "shell/document.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

constexpr int kCountRole = Qt::UserRole;
constexpr int kRepeatRole = Qt::UserRole + 1;
constexpr int kVerdictRole = Qt::UserRole + 2;  // Absent unless the group has a judged node.

GroupId groupAt(const QModelIndex& index) {
    return index.isValid() ? GroupId(index.internalId()) : Hierarchy::kRoot;
}

class ScopeDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
        return {1, 24};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        QRect room = option.rect.adjusted(2, 0, -8, 0);
        const auto drawAtRight = [&](const QString& text, const QColor& ink, bool bold) {
            if (text.isEmpty()) return;
            painter->setFont(textFont(11, bold));
            painter->setPen(ink);
            painter->drawText(room, Qt::AlignRight | Qt::AlignVCenter, text);
            room.setRight(room.right() - painter->fontMetrics().horizontalAdvance(text) - 6);
        };
        if (const QVariant stored = index.data(kVerdictRole); stored.isValid()) {
            const auto verdict = static_cast<Verdict>(stored.toInt());
            drawAtRight(verdict == Verdict::Ok ? QStringLiteral("✓") : display(verdictName(verdict)),
                        theme().colourOf(std::optional(verdict)), verdict == Verdict::Fault);
        }
        drawAtRight(index.data(kCountRole).toString(), theme().muted, false);

        painter->setFont(textFont(12));
        painter->setPen(theme().text);
        const QString name = painter->fontMetrics().elidedText(index.data().toString(), Qt::ElideMiddle, room.width());
        painter->drawText(room, Qt::AlignVCenter, name);
        room.setLeft(room.left() + painter->fontMetrics().horizontalAdvance(name) + 6);
        painter->setFont(textFont(11));
        painter->setPen(theme().neutral);
        const QString repeat = index.data(kRepeatRole).toString();
        if (painter->fontMetrics().horizontalAdvance(repeat) <= room.width()) {
            painter->drawText(room, Qt::AlignVCenter, repeat);
        }
    }
};

}  // namespace

/// A group's rows are listed when they are first asked for.
class ScopeModel final : public QAbstractItemModel {
public:
    using QAbstractItemModel::QAbstractItemModel;

    void setDocument(std::shared_ptr<const Document> document) {
        beginResetModel();
        document_ = std::move(document);
        children_.clear();
        endResetModel();
    }

    QModelIndex indexOf(GroupId group) const {
        if (group == Hierarchy::kRoot) return {};
        const Children& siblings = childrenOf(document_->hierarchy[group].parent);
        const auto row = siblings.rows.find(group.index());
        return row == siblings.rows.end() ? QModelIndex() : createIndex(row->second, 0, group.index());
    }

    QModelIndex index(int row, int column, const QModelIndex& parent) const override {
        if (!hasIndex(row, column, parent)) return {};
        return createIndex(row, column, childrenOf(groupAt(parent)).groups[static_cast<std::size_t>(row)].index());
    }
    QModelIndex parent(const QModelIndex& child) const override {
        return child.isValid() ? indexOf(document_->hierarchy[groupAt(child)].parent) : QModelIndex();
    }
    int rowCount(const QModelIndex& parent) const override {
        return document_ ? static_cast<int>(childrenOf(groupAt(parent)).groups.size()) : 0;
    }
    int columnCount(const QModelIndex& /*parent*/) const override { return 1; }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) return {};
        const Group& group = document_->hierarchy[groupAt(index)];
        const std::optional<Verdict> verdict = document_->groupVerdicts[groupAt(index).index()];
        switch (role) {
        case Qt::DisplayRole:
            return display(group.name);
        case kCountRole:
            return display(withCommas(group.nodeCount));
        case kRepeatRole:
            return group.repeatCount > 1 ? tr("%1 of %2").arg(group.repeatIndex + 1).arg(group.repeatCount) : QString();
        case kVerdictRole:
            return verdict ? QVariant(static_cast<int>(*verdict)) : QVariant();
        case Qt::ToolTipRole: {
            QStringList lines{display(group.name), display(group.detail), display(countOf(group.nodeCount, "node"))};
            if (group.repeatCount > 1) lines << tr("Repeat %1").arg(index.data(kRepeatRole).toString());
            if (verdict) lines << tr("Worst verdict: %1").arg(display(verdictName(verdict)));
            lines.removeAll(QString());
            return plainTooltip(lines.join(u'\n'));
        }
        default:
            return {};
        }
    }

private:
    struct Children {
        std::vector<GroupId> groups;
        std::unordered_map<std::uint32_t, int> rows;  ///< By group index.
    };

    const Children& childrenOf(GroupId group) const {
        const auto [known, isNew] = children_.try_emplace(group.index());
        Children& children = known->second;
        if (!isNew) return children;
        for (const Member& member : document_->hierarchy[group].members) {
            if (!member.group) continue;
            children.rows[member.group.index()] = static_cast<int>(children.groups.size());
            children.groups.push_back(member.group);
        }
        return children;
    }

    std::shared_ptr<const Document> document_;
    mutable std::unordered_map<std::uint32_t, Children> children_;
};

ScopeTree::ScopeTree(Workspace& workspace, QWidget* parent)
    : QTreeView(parent), workspace_(workspace), model_(new ScopeModel(this)) {
    setObjectName("scopes");
    model_->setDocument(workspace.document());
    setModel(model_);
    setItemDelegate(new ScopeDelegate(this));
    setHeaderHidden(true);
    setUniformRowHeights(true);
    setIndentation(14);
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);

    connect(this, &QTreeView::expanded, this, [this](const QModelIndex& index) { request(index, true); });
    connect(this, &QTreeView::collapsed, this, [this](const QModelIndex& index) { request(index, false); });
    connect(this, &QTreeView::activated, this, [this](const QModelIndex& index) {
        // A group with only nodes in it has no arrow to click.
        if (model_->rowCount(index) == 0 && !open_.empty()) request(index, !open_[groupAt(index).index()]);
    });
    connect(&workspace, &Workspace::documentChanged, this, [this] {
        const QScopedValueRollback guard(following_, true);
        open_.clear();
        model_->setDocument(workspace_.document());
    });
    connect(&workspace, &Workspace::selectionChanged, this, &ScopeTree::markSelection);
}

void ScopeTree::drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    // The palette's highlight is too strong for the colours of verdicts to be read on it.
    QStyleOptionViewItem tinted = option;
    tinted.palette.setColor(QPalette::Highlight, theme().tint(theme().accent));
    if (selectionModel()->isSelected(index)) painter->fillRect(option.rect, tinted.palette.highlight());
    QTreeView::drawRow(painter, tinted, index);
}

void ScopeTree::request(const QModelIndex& index, bool open) {
    if (!following_) emit openRequested(groupAt(index), open);
}

void ScopeTree::showOpen(const OpenGroups& open) {
    const QScopedValueRollback guard(following_, true);
    open_ = open;
    scheduleDelayedItemsLayout();  // Otherwise each change would lay out the rows again.
    std::vector<QModelIndex> pending(1);
    while (!pending.empty()) {
        const QModelIndex parent = pending.back();
        pending.pop_back();
        for (int row = 0; row < model_->rowCount(parent); ++row) {
            const QModelIndex child = model_->index(row, 0, parent);
            const bool wanted = open[groupAt(child).index()] && model_->rowCount(child) > 0;
            if (wanted != isExpanded(child)) setExpanded(child, wanted);
            if (wanted) pending.push_back(child);
        }
    }
    markSelection();
}

void ScopeTree::markSelection() {
    const QScopedValueRollback guard(following_, true);
    const Document& document = *workspace_.document();
    QModelIndex shown;
    for (const GroupId group : document.hierarchy.pathTo(groupAround(document, workspace_.selection()))) {
        shown = model_->indexOf(group);
        if (shown.isValid() && !isExpanded(shown)) break;
    }
    selectionModel()->setCurrentIndex(shown, QItemSelectionModel::ClearAndSelect);
    if (!shown.isValid()) clearSelection();
}

void ScopeTree::selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) {
    QTreeView::selectionChanged(selected, deselected);
    if (!following_ && !selected.isEmpty()) workspace_.reveal({.group = groupAt(selected.first().topLeft())});
}

}  // namespace opscope::viewer
