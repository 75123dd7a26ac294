#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <QColor>
#include <QFont>
#include <QString>

namespace opscope {
enum class OpCategory : std::uint8_t;
enum class Verdict : std::uint8_t;
}  // namespace opscope

namespace opscope::viewer {

/// Every colour in the window. Widgets read it as they paint, so a change of theme needs only a repaint.
struct Theme {
    bool dark = false;
    QColor window, panel, canvas, card, border;
    QColor text, muted, accent, edge;
    QColor good, bad, warning, doubt, neutral;
    QColor keyword, literal, number;

    QColor colourOf(OpCategory category) const;
    QColor colourOf(std::optional<Verdict> verdict) const;  ///< No verdict means "not judged".

    /// From cool at 0 to hot at 1. No part of it is grey, which means "not measured".
    QColor heat(float share) const;

    /// A background in the hue of `colour` on which `text` is legible.
    QColor tint(const QColor& colour) const;
};

const Theme& theme();

/// Restyles the application. Each widget then gets a QEvent::StyleChange.
void applyTheme(bool dark);

/// `share` of `top` over `base`.
QColor mix(const QColor& base, const QColor& top, float share);

QFont textFont(int pixels, bool bold = false);
QFont codeFont(int pixels);

/// Text from a file as one printable line. Whatever shows it must still treat it as plain text.
QString display(std::string_view text);

/// Tooltips have no plain mode, so this escapes `text` into rich text that reads exactly as it does.
QString plainTooltip(const QString& text);

}  // namespace opscope::viewer
