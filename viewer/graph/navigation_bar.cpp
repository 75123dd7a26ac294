#include "graph/navigation_bar.h"

#include <QAction>
#include <QBoxLayout>
#include <QCoreApplication>
#include <QMouseEvent>
#include <QPainter>
#include <QToolButton>

#include "graph/scene.h"
#include "shell/document.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

constexpr int kCrumbGap = 18;
constexpr int kWidestCrumb = 170;

class Breadcrumb final : public QWidget {
public:
    Breadcrumb(Workspace& workspace, QWidget* parent) : QWidget(parent), workspace_(workspace) {
        setObjectName("breadcrumb");
        setMouseTracking(true);
        connect(&workspace, &Workspace::selectionChanged, this, [this] { update(); });
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        const std::vector<Crumb> all = crumbs();
        for (const Crumb& crumb : all) {
            const bool last = &crumb == &all.back();
            painter.setPen(last ? theme().text : theme().accent);
            painter.drawText(crumb.rect, Qt::AlignVCenter | Qt::TextDontClip, crumb.text);
            painter.setPen(theme().muted);
            if (!last) painter.drawText(QRect(crumb.rect.right(), 0, kCrumbGap, height()), Qt::AlignCenter, "›");
        }
    }

    void mouseMoveEvent(QMouseEvent* event) override {
        setCursor(groupAt(event->pos()) ? Qt::PointingHandCursor : Qt::ArrowCursor);
    }

    void mousePressEvent(QMouseEvent* event) override {
        const GroupId group = groupAt(event->pos());
        if (!group || event->button() != Qt::LeftButton) return;
        workspace_.reveal({.group = group == Hierarchy::kRoot ? GroupId() : group});
    }

private:
    struct Crumb {
        GroupId group;
        QString text;
        QRect rect;
    };

    /// Outer groups that do not fit become one ellipsis, which leads to the innermost of them.
    std::vector<Crumb> crumbs() const {
        std::vector<Crumb> all;
        const Document* document = workspace_.document().get();
        if (document == nullptr) return all;
        const QFontMetrics measure = fontMetrics();
        const int ellipsis = measure.horizontalAdvance(u'…') + kCrumbGap;
        int room = width();
        for (GroupId at = groupAround(*document, workspace_.selection()); at; at = document->hierarchy[at].parent) {
            const bool root = at == Hierarchy::kRoot;
            const QString text = measure.elidedText(display(root ? document->fileName() : document->hierarchy[at].name),
                                                    Qt::ElideMiddle, kWidestCrumb);
            room -= measure.horizontalAdvance(text) + (all.empty() ? 0 : kCrumbGap);
            const bool fits = all.empty() || room >= (root ? 0 : ellipsis);
            all.insert(all.begin(), {at, fits ? text : QStringLiteral("…"), {}});
            if (!fits) break;
        }
        int x = 0;
        for (Crumb& crumb : all) {
            crumb.rect = QRect(x, 0, measure.horizontalAdvance(crumb.text), height());
            x += crumb.rect.width() + kCrumbGap;
        }
        return all;
    }

    GroupId groupAt(const QPoint& position) const {
        for (const Crumb& crumb : crumbs()) {
            if (crumb.rect.adjusted(-4, 0, 4, 0).contains(position)) return crumb.group;
        }
        return {};
    }

    Workspace& workspace_;
};

}  // namespace

GroupId groupAround(const Document& document, const Selection& selection) {
    const NodeId node = nodeNear(document, selection);
    const GroupId group = node ? document.hierarchy.groupOf(node) : selection.group;
    return group ? group : Hierarchy::kRoot;
}

NavigationBar::NavigationBar(Workspace& workspace, QWidget* page) : QWidget(page), workspace_(workspace) {
    setFixedHeight(38);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(6, 0, 8, 1);
    row->setSpacing(0);
    const auto addStep = [&](const QString& text, const QString& face, const QString& key, int steps) {
        QAction* action = page->addAction(text, QKeySequence(key), this, [this, steps] { go(steps); });
        action->setIconText(face);
        action->setToolTip(QStringLiteral("%1 (%2)").arg(QString(text).remove(u'&'), key));
        auto* button = new QToolButton(this);
        button->setDefaultAction(action);
        row->addWidget(button);
        return action;
    };
    back_ = addStep(tr("&Back"), tr("←"), tr("Alt+Left"), -1);
    forward_ = addStep(tr("Fo&rward"), tr("→"), tr("Alt+Right"), 1);
    row->addSpacing(8);
    row->addWidget(new Breadcrumb(workspace, this), 1);
    row->addSpacing(8);

    connect(&workspace, &Workspace::documentChanged, this, [this] {
        history_.clear();
        position_ = -1;
    });
    connect(&workspace, &Workspace::selectionChanged, this, &NavigationBar::record);
    record();
    // The mouse's side buttons should work over any widget of the window, and most would swallow them.
    QCoreApplication::instance()->installEventFilter(this);
}

void NavigationBar::record() {
    const Selection& selection = workspace_.selection();
    if (!selection.empty() && (position_ < 0 || history_[static_cast<std::size_t>(position_)] != selection)) {
        history_.resize(static_cast<std::size_t>(++position_));
        history_.push_back(selection);
    }
    back_->setEnabled(position_ >= (selection.empty() ? 0 : 1));
    forward_->setEnabled(position_ + 1 < std::ssize(history_));
}

void NavigationBar::go(int steps) {
    // After the selection was cleared, one step back is the selection that was lost.
    const int target = position_ + (steps < 0 && workspace_.selection().empty() ? 0 : steps);
    if (target < 0 || target >= std::ssize(history_)) return;
    position_ = target;
    workspace_.reveal(Selection(history_[static_cast<std::size_t>(target)]));
}

bool NavigationBar::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() != QEvent::MouseButtonPress && event->type() != QEvent::MouseButtonDblClick) return false;
    const Qt::MouseButton button = static_cast<QMouseEvent*>(event)->button();
    if (button != Qt::BackButton && button != Qt::ForwardButton) return false;
    if (!isVisible() || !watched->isWidgetType() || static_cast<QWidget*>(watched)->window() != window()) return false;
    go(button == Qt::BackButton ? -1 : 1);
    return true;
}

void NavigationBar::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), theme().panel);
    painter.fillRect(0, height() - 1, width(), 1, theme().border);
}

}  // namespace opscope::viewer
