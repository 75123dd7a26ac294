#include "diff/change_list.h"

#include <QIcon>
#include <QPainter>

#include <opscope/analysis/phrases.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

#include "diff/linked_graphs.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

/// An index's internal id is this for a row at the top, and otherwise its parent's row plus one.
constexpr quintptr kTop = 0;

QIcon iconOf(const Swatch& swatch) {
    QPixmap picture(32, 32);
    picture.fill(Qt::transparent);
    QPainter painter(&picture);
    painter.setRenderHint(QPainter::Antialiasing);
    paintBadge(painter, {16, 16}, 14, swatch);
    painter.end();
    QIcon icon(picture);
    icon.addPixmap(picture, QIcon::Selected);  // Or else the selection would tint it.
    return icon;
}

/// The node's name and line, from the side that has a line.
std::string placeOf(const ModelDiff& models, const Stop& stop) {
    std::string place;
    for (const std::size_t side : {kSideA, kSideB}) {
        const NodeId node = stop.pair[side].node;
        if (!node) continue;
        const std::string name = labelOf(models.graph(side), node);
        const SourceLocation source = sourceOf(models.graph(side), node);
        if (source.isValid()) return name + "  ·  " + fileAndLine(source);
        if (place.empty()) place = name;
    }
    return place;
}

}  // namespace

void ChangeList::setDiff(std::shared_ptr<const ModelDiff> models) {
    beginResetModel();
    models_ = std::move(models);
    endResetModel();
}

QModelIndex ChangeList::indexOfStop(std::size_t stop) const {
    const std::size_t row = models_->stops[stop].heading;
    const Heading& heading = models_->headings[row];
    const QModelIndex top = index(static_cast<int>(row), 0, {});
    return heading.stopCount == 1 ? top : index(static_cast<int>(stop - heading.firstStop), 0, top);
}

std::optional<std::size_t> ChangeList::stopAt(const QModelIndex& index) const {
    if (!index.isValid()) return std::nullopt;
    const auto row = static_cast<std::size_t>(index.row());
    if (index.internalId() != kTop) return models_->headings[index.internalId() - 1].firstStop + row;
    return row < models_->headings.size() ? std::optional(models_->headings[row].firstStop) : std::nullopt;
}

QModelIndex ChangeList::index(int row, int column, const QModelIndex& parent) const {
    if (!hasIndex(row, column, parent)) return {};
    return createIndex(row, column, parent.isValid() ? static_cast<quintptr>(parent.row()) + 1 : kTop);
}

QModelIndex ChangeList::parent(const QModelIndex& child) const {
    return child.internalId() == kTop ? QModelIndex() : createIndex(static_cast<int>(child.internalId() - 1), 0, kTop);
}

int ChangeList::rowCount(const QModelIndex& parent) const {
    if (!models_) return 0;
    if (!parent.isValid()) return static_cast<int>(models_->headings.size() + models_->diff.unchecked.size());
    const auto row = static_cast<std::size_t>(parent.row());
    if (parent.internalId() != kTop || row >= models_->headings.size()) return 0;
    const std::size_t copies = models_->headings[row].stopCount;
    return copies > 1 ? static_cast<int>(copies) : 0;
}

QString ChangeList::textAt(const QModelIndex& index) const {
    const auto row = static_cast<std::size_t>(index.row());
    const std::optional<std::size_t> stop = stopAt(index);
    if (!stop) return display("Not compared: " + models_->diff.unchecked[row - models_->headings.size()].cause);
    if (index.internalId() != kTop) return display(placeOf(*models_, models_->stops[*stop]));
    const Heading& heading = models_->headings[row];
    return display(heading.stopCount > 1 ? withCommas(heading.stopCount) + " × " + heading.text : heading.text);
}

QVariant ChangeList::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    if (role == Qt::DisplayRole) return textAt(index);
    if (role == Qt::ToolTipRole) return plainTooltip(textAt(index));
    if (role != Qt::DecorationRole || index.internalId() != kTop) return {};
    const std::optional<std::size_t> stop = stopAt(index);
    return iconOf(stop ? swatchOf(models_->stops[*stop].mark) : Swatch{theme().doubt, u'?'});
}

}  // namespace opscope::viewer
