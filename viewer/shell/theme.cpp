#include "shell/theme.h"

#include <QApplication>
#include <QPalette>

#include <opscope/base/text.h>
#include <opscope/ops/op.h>
#include <opscope/trace/trace.h>

namespace opscope::viewer {
namespace {

Theme makeTheme(bool dark) {
    const auto pick = [dark](QRgb onLight, QRgb onDark) { return QColor(dark ? onDark : onLight); };
    return {.dark = dark,
            .window = pick(0xffffff, 0x1b1e25),
            .panel = pick(0xffffff, 0x1b1e25),
            .canvas = pick(0xf5f6f9, 0x121419),
            .card = pick(0xffffff, 0x232730),
            .border = pick(0xdde1e8, 0x323844),
            .text = pick(0x1c2230, 0xe4e7ee),
            .muted = pick(0x646d80, 0x98a1b3),
            .accent = pick(0x2d5be3, 0x7ba2ff),
            .edge = pick(0x8d96a8, 0x6b7588),
            .good = pick(0x178a55, 0x43c58a),
            .bad = pick(0xd62c3b, 0xff6470),
            .warning = pick(0xb86e00, 0xf0b040),
            .doubt = pick(0x7d52d9, 0xb394ff),
            .neutral = pick(0x8a93a5, 0x7a8497),
            .keyword = pick(0x8a36c9, 0xc99bff),
            .literal = pick(0x14794b, 0x86d3a4),
            .number = pick(0xb25a00, 0xf2b273)};
}

Theme& current() {
    static Theme instance = makeTheme(false);
    return instance;
}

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
        QFileDialog QToolButton { padding: 2px; }
        QPushButton#primary { background: $accent; color: $panel; border: none; border-radius: 6px;
                              padding: 9px 20px; font-weight: bold; }
        QTabBar#pageBar::tab { padding: 11px 14px 9px; border: none; border-bottom: 2px solid transparent;
                               color: $muted; background: transparent; }
        QTabBar#pageBar::tab:selected { color: $accent; border-bottom-color: $accent; }
        QSplitter::handle { background: $border; }
        QFrame#body, QFrame#pageFooter { border-top: 1px solid $border; }
        QFrame#welcome { background: $canvas; }
        QFrame#errorBar { background: $alarm; border-bottom: 1px solid $bad; }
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
                                                    {"$alarm", colours.tint(colours.bad)},
                                                    {"$text", colours.text},
                                                    {"$card", colours.card},
                                                    {"$border", colours.border},
                                                    {"$accent", colours.accent},
                                                    {"$panel", colours.panel},
                                                    {"$muted", colours.muted},
                                                    {"$canvas", colours.canvas},
                                                    {"$bad", colours.bad}};
    for (const auto& [name, colour] : names) sheet.replace(QLatin1String(name), colour.name());
    return sheet;
}

}  // namespace

QColor Theme::colourOf(OpCategory category) const {
    const auto pick = [this](QRgb onLight, QRgb onDark) { return QColor(dark ? onDark : onLight); };
    switch (category) {
    case OpCategory::Convolution:
        return pick(0x2f6fe0, 0x5f9bff);
    case OpCategory::MatrixProduct:
        return pick(0x6450dc, 0x9a8cff);
    case OpCategory::Attention:
    case OpCategory::Recurrent:
        return pick(0xa03fc4, 0xcf86ee);
    case OpCategory::Pooling:
    case OpCategory::Reduction:
        return pick(0x0b8ba3, 0x3fc1d9);
    case OpCategory::Normalisation:
        return pick(0x1d9160, 0x4cc792);
    case OpCategory::Activation:
        return pick(0xd9661f, 0xf79552);
    case OpCategory::Elementwise:
        return pick(0xb08a00, 0xdcbb45);
    case OpCategory::Quantisation:
    case OpCategory::ControlFlow:
        return pick(0xc93f83, 0xf07ab3);
    case OpCategory::Movement:
        return pick(0x8c6f56, 0xbba088);
    case OpCategory::Shape:
    case OpCategory::Constant:
    case OpCategory::Other:
        break;
    }
    return neutral;
}

QColor Theme::colourOf(std::optional<Verdict> verdict) const {
    if (!verdict) return neutral;
    switch (*verdict) {
    case Verdict::Ok:
        return good;
    case Verdict::Unchecked:
        return doubt;
    case Verdict::Inherited:
        return warning;
    case Verdict::Fault:
        break;
    }
    return bad;
}

QColor Theme::tint(const QColor& colour) const {
    return mix(panel, colour, dark ? 0.2F : 0.13F);
}

const Theme& theme() {
    return current();
}

void applyTheme(bool dark) {
    current() = makeTheme(dark);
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
