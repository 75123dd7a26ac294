#include "shell/welcome.h"

#include <QBoxLayout>
#include <QPainter>
#include <QPushButton>

#include "shell/examples.h"
#include "shell/labels.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

/// A button with a title over a muted line, both plain text.
class Card final : public QAbstractButton {
public:
    Card(QString title, QString detail, QWidget* parent)
        : QAbstractButton(parent), title_(std::move(title)), detail_(std::move(detail)) {
        setAccessibleName(title_);
        setToolTip(plainTooltip(title_ + u'\n' + detail_));
        setAttribute(Qt::WA_Hover);
        setCursor(Qt::PointingHandCursor);
        setFixedSize(300, 52);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(underMouse() || hasFocus() ? theme().accent : theme().border);
        painter.setBrush(theme().card);
        painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
        const auto write = [&](const QString& text, int top, const QFont& font, const QColor& colour) {
            const QRect line(12, top, width() - 24, 18);
            painter.setFont(font);
            painter.setPen(colour);
            painter.drawText(line, Qt::AlignVCenter,
                             painter.fontMetrics().elidedText(text, Qt::ElideMiddle, line.width()));
        };
        write(title_, 8, textFont(12, true), theme().text);
        write(detail_, 26, textFont(11), theme().muted);
    }

private:
    QString title_;
    QString detail_;
};

QLayout* makeLists(const WelcomeChoices& choices, QWidget* welcome) {
    auto* lists = new QHBoxLayout;
    lists->setSpacing(24);
    lists->addStretch();
    QVBoxLayout* list = nullptr;
    const auto startList = [&](const QString& heading) {
        list = new QVBoxLayout;
        list->setSpacing(6);
        list->addWidget(plainLabel(heading, welcome, true));
        list->setAlignment(Qt::AlignTop);
        lists->addLayout(list);
    };
    const auto addCard = [&](const char* name, const QString& title, const QString& detail, auto act) {
        auto* card = new Card(title, detail, welcome);
        card->setObjectName(name);
        QObject::connect(card, &Card::clicked, welcome, std::move(act));
        list->addWidget(card);
    };

    constexpr std::size_t kMostRecent = 4;
    if (!choices.recentFiles.empty()) startList(QObject::tr("Recent files"));
    for (std::size_t i = 0; i < std::min(choices.recentFiles.size(), kMostRecent); ++i) {
        const std::string& path = choices.recentFiles[i];
        const std::size_t name = path.rfind('/') + 1;
        addCard("recent", display(path.substr(name)), display(path.substr(0, name)),
                [open = choices.openFile, path] { open(path); });
    }
    startList(QObject::tr("Examples"));
    for (const Example& example : examples()) {
        addCard(example.name, QObject::tr(example.title), QObject::tr(example.detail),
                [open = choices.openExample, &example] { open(example); });
    }
    lists->addStretch();
    return lists;
}

}  // namespace

QIcon logo() {
    return QIcon(QStringLiteral(":/icons/opscope.png"));
}

QLabel* logoLabel(int size, QWidget* parent) {
    QLabel* label = plainLabel({}, parent);
    label->setPixmap(logo().pixmap(size));
    return label;
}

QWidget* makeWelcome(const WelcomeChoices& choices, QWidget* parent) {
    auto* welcome = new QFrame(parent);
    welcome->setObjectName("welcome");
    QLabel* title = plainLabel(QStringLiteral("Opscope"), welcome);
    title->setFont(textFont(26, true));
    auto* open = new QPushButton(QObject::tr("Open a model or trace…"), welcome);
    open->setObjectName("primary");
    QObject::connect(open, &QPushButton::clicked, welcome, choices.browse);
    QLabel* purpose = plainLabel(
        QObject::tr("See what a graph holds, which line made each node, and which node computes the wrong thing."),
        welcome, true);
    QLabel* drop = plainLabel(QObject::tr("or drop one on this window"), welcome, true);
    auto* column = new QVBoxLayout(welcome);
    column->setSpacing(14);
    column->addStretch(2);
    for (QWidget* part : QList<QWidget*>{logoLabel(72, welcome), title, purpose, open, drop}) {
        column->addWidget(part, 0, Qt::AlignHCenter);
    }
    column->addSpacing(18);
    column->addLayout(makeLists(choices, welcome));
    column->addStretch(3);
    return welcome;
}

}  // namespace opscope::viewer
