#include "shell/theme.h"

#include <atomic>

#include <QApplication>
#include <QPalette>

#include <opscope/base/text.h>
#include <opscope/report/palette.h>

namespace opscope::viewer {
namespace {

Theme makeTheme(bool dark) {
    const auto pick = [dark](QRgb onLight, QRgb onDark) { return QColor(dark ? onDark : onLight); };
    const Palette shared(dark);
    return {.dark = dark,
            .window = pick(0xffffff, 0x1b1e25),
            .panel = QColor(shared.panel),
            .canvas = QColor(shared.canvas),
            .card = QColor(shared.card),
            .border = QColor(shared.border),
            .text = QColor(shared.text),
            .muted = QColor(shared.muted),
            .accent = QColor(shared.accent),
            .edge = QColor(shared.edge),
            .good = QColor(shared.good),
            .bad = QColor(shared.bad),
            .warning = QColor(shared.warning),
            .doubt = QColor(shared.doubt),
            .neutral = QColor(shared.neutral),
            .keyword = pick(0x8a36c9, 0xc99bff),
            .literal = pick(0x14794b, 0x86d3a4),
            .number = pick(0xb25a00, 0xf2b273)};
}

// The themes themselves never change, since a job that exports a picture reads them.
std::atomic<bool> darkChosen = false;

QPalette paletteOf(const Theme& colours) {
    QPalette palette(colours.card, colours.window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, colours.text);
        palette.setColor(QPalette::Disabled, role, colours.neutral);
    }
    palette.setColor(QPalette::Base, colours.panel);
    palette.setColor(QPalette::AlternateBase, colours.canvas);
    palette.setColor(QPalette::ToolTipBase, colours.card);
    palette.setColor(QPalette::PlaceholderText, colours.muted);
    palette.setColor(QPalette::Highlight, colours.accent);
    palette.setColor(QPalette::HighlightedText, colours.panel);
    return palette;
}

QString styleSheetOf(const Theme& colours) {
    QString sheet = QStringLiteral(R"(
        QMenuBar { background: transparent; }
        QMenuBar::item { padding: 5px 9px; border-radius: 5px; background: transparent; }
        QMenuBar::item:selected, QMenu::item:selected, QToolButton:hover { background: $hover; color: $text; }
        QMenu { background: $card; border: 1px solid $border; padding: 4px; }
        QMenu::item { padding: 5px 20px 5px 12px; border-radius: 4px; }
        QMenu::separator { height: 1px; background: $border; margin: 4px; }
        QToolTip { background: $card; color: $text; border: 1px solid $border; padding: 4px; }
        QToolButton { border: none; border-radius: 5px; padding: 4px 9px; background: transparent; }
        QToolButton#link { border: 1px solid $border; padding: 2px 8px; }
        QToolButton#link:enabled { color: $accent; }
        QFileDialog QToolButton { padding: 2px; }
        QPushButton#primary { background: $accent; color: $panel; border: none; border-radius: 6px;
                              padding: 9px 20px; font-weight: bold; }
        QTabBar#pageBar::tab { padding: 11px 14px 9px; border: none; border-bottom: 2px solid transparent;
                               color: $muted; background: transparent; }
        QTabBar#pageBar::tab:selected { color: $accent; border-bottom-color: $accent; }
        QLineEdit { border: 1px solid $border; border-radius: 4px; padding: 2px 4px; background: $panel; }
        QLineEdit:focus { border-color: $accent; }
        QAbstractSpinBox QLineEdit { border: none; padding: 0; background: transparent; }
        QTreeView#changeList::item { padding: 3px 0; }
        QTreeView#changeList { selection-background-color: $hover; selection-color: $text; }
        QHeaderView#flatHeader { background: $panel; font-size: 11px; }
        QHeaderView#flatHeader::section { background: $panel; color: $muted; padding: 5px 8px; border: none;
                                          border-bottom: 1px solid $border; }
        QTabBar#liveGrouping::tab { padding: 4px 9px; border: none; border-radius: 5px; color: $muted; }
        QTabBar#liveGrouping::tab:selected { background: $hover; color: $text; }
        QFrame#memoryHeadline, QFrame#convHeadline { background: $canvas; border-bottom: 1px solid $border; }
        QSplitter::handle, QFrame#convRule { background: $border; }
        QFrame#body, QFrame#pageFooter { border-top: 1px solid $border; }
        QFrame#welcome { background: $canvas; }
        QLabel[muted="true"] { color: $muted; }
        QScrollBar { background: $panel; border: none; }
        QScrollBar:vertical { width: 10px; }
        QScrollBar:horizontal { height: 10px; }
        QScrollBar::handle { background: $border; border-radius: 3px; margin: 2px; }
        QScrollBar::handle:vertical { min-height: 28px; }
        QScrollBar::handle:horizontal { min-width: 28px; }
        QScrollBar::handle:hover { background: $muted; }
        QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
        QScrollBar::add-page, QScrollBar::sub-page { background: none; }
        QAbstractScrollArea::corner { background: $panel; border: none; }
    )");
    const std::pair<const char*, QColor> names[] = {{"$hover", mix(colours.panel, colours.text, 0.09F)},
                                                    {"$text", colours.text},
                                                    {"$card", colours.card},
                                                    {"$border", colours.border},
                                                    {"$accent", colours.accent},
                                                    {"$panel", colours.panel},
                                                    {"$muted", colours.muted},
                                                    {"$canvas", colours.canvas}};
    for (const auto& [name, colour] : names) sheet.replace(QLatin1String(name), colour.name());
    return sheet;
}

}  // namespace

QColor Theme::colourOf(OpCategory category) const {
    return QColor(Palette(dark).colourOf(category));
}

QColor Theme::colourOf(std::optional<Verdict> verdict) const {
    return QColor(Palette(dark).colourOf(verdict));
}

QColor Theme::heat(float share) const {
    const QColor cool(dark ? 0x4f9fd8 : 0x4a9bd4);
    const QColor warm(dark ? 0xe8c34a : 0xdba511);
    const QColor hot(dark ? 0xff6a4d : 0xd23a1e);
    const QColor mild(dark ? 0x45c795 : 0x2fae7e);  // Blue mixed straight into yellow would be grey.
    if (share < 0.25F) return mix(cool, mild, 4 * share);
    return share < 0.5F ? mix(mild, warm, 4 * share - 1) : mix(warm, hot, 2 * share - 1);
}

QColor Theme::tint(const QColor& colour) const {
    return mix(panel, colour, dark ? 0.2F : 0.13F);
}

const Theme& theme() {
    static const Theme kLight = makeTheme(false);
    static const Theme kDark = makeTheme(true);
    return darkChosen ? kDark : kLight;
}

void applyTheme(bool dark) {
    darkChosen = dark;
    // Fusion is the one style that obeys the palette on every platform.
    if (qApp->styleSheet().isEmpty()) QApplication::setStyle(QStringLiteral("Fusion"));
    QApplication::setFont(textFont(12));
    QApplication::setPalette(paletteOf(theme()));
    qApp->setStyleSheet(styleSheetOf(theme()));
}

QColor mix(const QColor& base, const QColor& top, float share) {
    const auto blend = [share](float from, float to) { return from + (to - from) * share; };
    return QColor::fromRgbF(blend(base.redF(), top.redF()), blend(base.greenF(), top.greenF()),
                            blend(base.blueF(), top.blueF()));
}

QFont textFont(int pixels, bool bold) {
    QFont font = QApplication::font();
    font.setPixelSize(pixels);
    font.setBold(bold);
    return font;
}

QFont codeFont(int pixels) {
    QFont font(QStringLiteral("monospace"));
    font.setStyleHint(QFont::Monospace);
    font.setPixelSize(pixels);
    return font;
}

QString display(std::string_view text) {
    return QString::fromStdString(printable(text));
}

QString plainTooltip(const QString& text) {
    return QStringLiteral("<p style='white-space:pre'>") + text.toHtmlEscaped() + QStringLiteral("</p>");
}

}  // namespace opscope::viewer
