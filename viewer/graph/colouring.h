#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <QColor>
#include <QString>

class QPainter;
class QPointF;

namespace opscope {
struct Box;
enum class Verdict : std::uint8_t;
}  // namespace opscope

namespace opscope::viewer {

struct Document;
struct Overlay;

/// What the colour of a node stands for. Those after Verdict need an Overlay, and are in the order of Metric.
enum class Colouring : std::uint8_t { Category, Verdict, Time, Flops, OutputSize, Error, Backend, NonFinite };

/// The figures behind a colouring, if it has any.
struct Heat {
    const Overlay* overlay = nullptr;
    double largest = 0;  ///< The amount that gets the hottest colour.
};

struct Swatch {
    QColor colour;
    QChar sign;           ///< Shown in a badge, so that colour is never the only cue. May be null.
    bool strong = false;  ///< Filled, to stand out at any zoom.
    float depth = 0;      ///< How much deeper than usual its tint is, from 0 to 1.
};

struct LegendEntry {
    Swatch swatch;
    QString label;
};

Swatch swatchOf(std::optional<Verdict> verdict);  ///< No verdict means "not judged".
Swatch swatchOf(const Document& document, Colouring colouring, const Box& box, const Heat& heat = {});
std::vector<LegendEntry> legendOf(Colouring colouring, const Heat& heat = {});

/// A disc in the swatch's colour, with its sign.
void paintBadge(QPainter& painter, const QPointF& centre, double radius, const Swatch& swatch);

}  // namespace opscope::viewer
