#include "graph/search_box.h"

#include <QAbstractListModel>
#include <QBoxLayout>
#include <QKeyEvent>
#include <QListView>
#include <QPainter>
#include <QStyledItemDelegate>

#include <opscope/analysis/search.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

#include "shell/document.h"
#include "shell/labels.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

constexpr int kKindRole = Qt::UserRole;
constexpr int kReasonRole = Qt::UserRole + 1;

/// A match's name, over its op and the reason why it matched.
class MatchDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
        return {1, 42};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        if (option.state.testFlag(QStyle::State_Selected)) painter->fillRect(option.rect, theme().tint(theme().accent));
        const auto draw = [painter](const QRect& rect, const QString& text, const QFont& font, const QColor& ink,
                                    Qt::TextElideMode mode) {
            const QString shown = QFontMetrics(font).elidedText(text, mode, rect.width());
            painter->setFont(font);
            painter->setPen(ink);
            painter->drawText(rect, Qt::AlignVCenter, shown);
            return QFontMetrics(font).horizontalAdvance(shown);
        };
        const QRect top(option.rect.left() + 12, option.rect.top() + 4, option.rect.width() - 18, 18);
        const int used = draw(top.adjusted(0, 0, -top.width() / 2, 0), index.data(kKindRole).toString(),
                              textFont(12, true), theme().text, Qt::ElideRight);
        // Exporters' names start alike, and differ at the end.
        draw(top.adjusted(used + 7, 0, 0, 0), index.data().toString(), textFont(12), theme().text, Qt::ElideLeft);
        draw(top.translated(0, 16), index.data(kReasonRole).toString(), textFont(11), theme().muted, Qt::ElideMiddle);
    }
};

}  // namespace

/// Rows are put into words only when they are shown, so the list can hold every match.
class MatchModel final : public QAbstractListModel {
public:
    using QAbstractListModel::QAbstractListModel;

    void setMatches(std::shared_ptr<const Document> document, std::string query, std::vector<SearchMatch> matches) {
        beginResetModel();
        document_ = std::move(document);
        query_ = std::move(query);
        matches_ = std::move(matches);
        endResetModel();
    }

    const SearchMatch& at(int row) const { return matches_[static_cast<std::size_t>(row)]; }
    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(matches_.size());
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) return {};
        const Graph& graph = document_->graph();
        const SearchMatch& match = at(index.row());
        switch (role) {
        case Qt::DisplayRole:
            return display(match.node ? labelOf(graph, match.node) : labelOf(graph, match.value));
        case kKindRole:
            return match.node ? display(graph[match.node].op) : graph[match.value].weight ? tr("Weight") : tr("Input");
        case kReasonRole:
            return display(explainMatch(graph, document_->types, query_, match));
        case Qt::ToolTipRole:
            return plainTooltip(index.data().toString() + u'\n' + index.data(kReasonRole).toString());
        default:
            return {};
        }
    }

private:
    std::shared_ptr<const Document> document_;
    std::string query_;
    std::vector<SearchMatch> matches_;
};

SearchBox::SearchBox(Workspace& workspace, QWidget* parent)
    : QLineEdit(parent),
      workspace_(workspace),
      searching_(workspace.jobs()),
      model_(new MatchModel(this)),
      results_(new QWidget(parent)),
      count_(plainLabel({}, results_, true)),
      list_(new QListView(results_)) {
    setObjectName("search");
    setPlaceholderText(tr("Search (Ctrl+F)"));
    setClearButtonEnabled(true);
    setTextMargins(4, 2, 0, 2);
    results_->setBackgroundRole(QPalette::Base);
    results_->setAutoFillBackground(true);
    count_->setObjectName("matchCount");
    count_->setContentsMargins(12, 8, 8, 6);
    count_->setWordWrap(true);
    list_->setObjectName("matches");
    list_->setModel(model_);
    list_->setItemDelegate(new MatchDelegate(list_));
    list_->setUniformItemSizes(true);
    list_->setFrameShape(QFrame::NoFrame);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    list_->setFocusProxy(this);
    auto* column = new QVBoxLayout(results_);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(count_);
    column->addWidget(list_, 1);

    connect(this, &QLineEdit::textChanged, this, &SearchBox::search);
    connect(list_, &QListView::pressed, this, [this](const QModelIndex& index) { revealRow(index.row()); });
    connect(&workspace, &Workspace::documentChanged, this, [this] {
        model_->setMatches({}, {}, {});  // The new document may lack their ids.
        search();
    });
}

void SearchBox::find(const QString& query) {
    if (query == text()) search();
    setText(query);
    setFocus();
    step(1);
}

void SearchBox::search() {
    stepsWaiting_ = 0;
    stale_ = workspace_.document() && !text().isEmpty();
    if (!stale_) {
        searching_.cancel();
        count_->clear();
        return model_->setMatches({}, {}, {});
    }
    const std::string query = text().toStdString();
    searching_.start(
        tr("Searching"),
        [document = workspace_.document(), query](Progress& progress) {
            return searchGraph(document->graph(), document->types, query, &progress);
        },
        [this, query](std::vector<SearchMatch> matches) {
            count_->setText(matches.empty() ? tr("No matches. Try a name, op, scope or type, a shape such as 1x64, "
                                                 "an attribute such as group=8, or a line such as model.py:22.")
                            : matches.size() == 1 ? tr("1 match")
                                                  : tr("%1 matches").arg(display(withCommas(matches.size()))));
            model_->setMatches(workspace_.document(), query, std::move(matches));
            stale_ = false;
            if (stepsWaiting_ != 0) step(std::exchange(stepsWaiting_, 0));
        });
}

void SearchBox::step(int rows) {
    if (stale_) {
        // Starting again covers a search that the user cancelled.
        const int waiting = stepsWaiting_ + rows;
        search();
        stepsWaiting_ = waiting;
        return;
    }
    const int count = model_->rowCount({});
    if (count == 0) return;
    const QModelIndex current = list_->currentIndex();
    const int from = current.isValid() ? current.row() : rows > 0 ? -1 : 0;
    revealRow(((from + rows) % count + count) % count);
}

void SearchBox::revealRow(int row) {
    list_->setCurrentIndex(model_->index(row));
    workspace_.reveal({.node = model_->at(row).node, .value = model_->at(row).value});
}

void SearchBox::keyPressEvent(QKeyEvent* event) {
    switch (event->key()) {
    case Qt::Key_Return:
    case Qt::Key_Enter:
        return step(event->modifiers().testFlag(Qt::ShiftModifier) ? -1 : 1);
    case Qt::Key_Down:
        return step(1);
    case Qt::Key_Up:
        return step(-1);
    case Qt::Key_Escape:
        clear();
        emit dismissed();
        return;
    default:
        QLineEdit::keyPressEvent(event);
    }
}

}  // namespace opscope::viewer
