#pragma once

#include <cstdint>
#include <vector>

#include <QColor>
#include <QString>

class QPainter;
class QPointF;

namespace opscope {
struct Box;
}

namespace opscope::viewer {

struct Document;

/// What the colour of a node stands for.
enum class Colouring : std::uint8_t { Category, Verdict };

struct Swatch {
    QColor colour;
    QChar sign;           ///< Shown in a badge, so that colour is never the only cue. May be null.
    bool strong = false;  ///< Filled, to stand out at any zoom.
};

struct LegendEntry {
    Swatch swatch;
    QString label;
};

Swatch swatchOf(const Document& document, Colouring colouring, const Box& box);
std::vector<LegendEntry> legendOf(Colouring colouring);

/// A disc in the swatch's colour, with its sign.
void paintBadge(QPainter& painter, const QPointF& centre, double radius, const Swatch& swatch);

}  // namespace opscope::viewer
