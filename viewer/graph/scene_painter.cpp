#include "graph/scene_painter.h"

#include <algorithm>

#include <QPainter>
#include <QPainterPath>

#include "graph/overlay.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

constexpr double kFullDetailZoom = 0.55;  // Below this, small text is unreadable and titles take its room.
constexpr float kDimmed = 0.22F;

constexpr double kCorner = 6;
constexpr double kArrowLength = 7;

/// Hinted glyphs do not scale with the zoom, and would outgrow their boxes.
QFont scalableFont(double pixels, bool bold) {
    QFont font = textFont(static_cast<int>(pixels), bold);
    font.setHintingPreference(QFont::PreferNoHinting);
    return font;
}

class ScenePainter {
public:
    ScenePainter(QPainter& painter, const Scene& scene, const PaintOptions& options)
        : painter_(painter), scene_(scene), options_(options), detailed_(options.zoom >= kFullDetailZoom) {}

    void paint() {
        const Layout& layout = scene_.layout;
        const Rect area = options_.area.grown(12);  // Badges and rings stick out of their boxes.
        const std::vector<BoxId> boxes = scene_.index.boxesIn(area);
        const std::vector<EdgeId> edges = scene_.index.edgesIn(area);
        painter_.setRenderHint(QPainter::Antialiasing);
        for (const BoxId id : boxes) {
            if (layout[id].kind == BoxKind::Frame) paintFrame(layout[id], id == options_.hovered);
        }
        for (const bool marked : {false, true}) {
            for (const EdgeId id : edges) {
                if (isMarked(id) == marked) paintEdge(id, marked);
            }
        }
        for (const EdgeId id : edges) paintLabel(id);
        for (const BoxId id : boxes) {
            if (layout[id].kind == BoxKind::Frame) {
                painter_.setOpacity(1);
                paintFrameTitle(layout[id]);
            } else {
                fade(id);
                paintBox(layout[id], id == options_.hovered);
            }
        }
        painter_.setOpacity(1);
        paintNeighbours(boxes);
        paintRings();
        if (detailed_) paintBadges(boxes);
        painter_.setOpacity(1);
    }

    void paintRings() {
        for (const BoxId id : {options_.selected, options_.pathEnd}) {
            if (id) paintRing(scene_.layout[id], id == options_.selected);
        }
    }

    OverviewInks inks() const {
        const bool dims = options_.highlight != nullptr && options_.highlight->dims();
        OverviewInks inks{.litEdges = dims ? options_.highlight->edges : std::vector<bool>(),
                          .ground = colours_.canvas.rgb(),
                          .edge = mix(colours_.canvas, colours_.edge, dims ? kDimmed : 0.7F).rgb(),
                          .litEdge = colours_.accent.rgb()};
        inks.boxes.reserve(scene_.layout.boxes.size());
        for (const Box& box : scene_.layout.boxes) {
            const BoxId id(inks.boxes.size());
            if (box.kind == BoxKind::Frame) {
                inks.boxes.push_back(ground(box.depth + 2).rgb());
                continue;
            }
            const Swatch look = swatch(box);
            inks.boxes.push_back((dimmed(id) ? mix(colours_.canvas, look.colour, kDimmed) : look.colour).rgb());
            if (look.strong && !dimmed(id)) inks.strong.push_back(id);
        }
        return inks;
    }

private:
    Swatch swatch(const Box& box) const {
        return options_.marking ? options_.marking(box)
                                : swatchOf(*scene_.document, options_.colouring, box, options_.heat);
    }

    template <class ItemId>
    bool dimmed(ItemId id) const {
        return options_.highlight != nullptr && options_.highlight->dimmed(id);
    }

    template <class ItemId>
    void fade(ItemId id) {
        painter_.setOpacity(dimmed(id) ? kDimmed : 1);
    }

    bool isMarked(EdgeId id) const {
        if (options_.highlight != nullptr && options_.highlight->dims()) return !dimmed(id);
        const Edge& edge = scene_.layout[id];
        if (options_.selection.value) return edge.value == options_.selection.value;
        return options_.selected && (edge.from == options_.selected || edge.to == options_.selected);
    }

    /// The colour behind things that have `depth` frames around them.
    QColor ground(std::uint32_t depth) const {
        if (depth == 0) return colours_.canvas;
        return mix(colours_.canvas, colours_.dark ? colours_.muted : colours_.edge,
                   (colours_.dark ? 0.035F : 0.05F) * static_cast<float>(std::min(depth, 4U)));
    }

    /// The layout allows for a monospaced font. A line that comes out wider in ours is narrowed to fit.
    void paintText(const std::string& raw, const QRectF& rect, const QFont& font, const QColor& ink,
                   bool centred = false) {
        const QString text = QString::fromStdString(raw);
        const QFontMetricsF metrics(font);
        const double width = metrics.horizontalAdvance(text);
        const QPointF start(rect.left() + (centred ? std::max(0.0, rect.width() - width) / 2 : 0),
                            rect.center().y() + (metrics.ascent() - metrics.descent()) / 2);
        painter_.setFont(font);
        painter_.setPen(ink);
        if (width <= rect.width()) return painter_.drawText(start, text);
        const QTransform before = painter_.transform();
        painter_.translate(start);
        painter_.scale(rect.width() / width, 1);
        painter_.drawText(QPointF(), text);
        painter_.setTransform(before);
    }

    void paintLines(const Box& box, const QColor& titleInk) {
        for (const TextLine& line : box.lines) {
            const bool title = line.role == TextRole::Title;
            const bool chosen = line.value && line.value == options_.selection.value;
            const QColor& ink = title                           ? titleInk
                                : chosen                        ? colours_.accent
                                : line.role == TextRole::Weight ? colours_.text
                                                                : colours_.muted;
            // Text may use some of its box's padding before it is narrowed. A title that stands alone is centred.
            const bool alone = box.lines.size() == 1 && box.kind != BoxKind::Frame;
            QRectF room = toQt(line.rect);
            if (box.kind != BoxKind::Frame) room.setRight(box.rect.right() - 4);
            if (alone) room.setLeft(box.rect.x + 4);
            paintText(line.text, room, title ? titleFont_ : smallFont_, ink, alone);
        }
    }

    /// The title alone, as large as the box allows.
    void paintLargeTitle(const Box& box, const QRectF& room, const QColor& ink, bool centred) {
        const std::string& title = box.lines.front().text;
        const double fitting = room.width() / (0.6 * static_cast<double>(std::max<std::size_t>(title.size(), 1)));
        const double size = std::min({fitting, room.height() * 0.75, 11 / options_.zoom});
        if (size * options_.zoom >= 4) paintText(title, room, scalableFont(size, true), ink, centred);
    }

    void paintFrame(const Box& box, bool hovered) {
        painter_.setPen(QPen(mix(colours_.border, colours_.edge, hovered ? 0.8F : 0.2F), 1));
        painter_.setBrush(ground(box.depth + 1));
        painter_.drawRoundedRect(toQt(box.rect), 10, 10);
    }

    /// Drawn over the edges, which may cross the title.
    void paintFrameTitle(const Box& box) {
        if (!detailed_) {
            const QRectF band(box.rect.x + 8, box.rect.y, box.rect.width - 16, metrics::kTitleHeight);
            return paintLargeTitle(box, band, colours_.muted, false);
        }
        for (const TextLine& line : box.lines) {
            const QFontMetricsF font(line.role == TextRole::Title ? titleFont_ : smallFont_);
            const double width = std::min(line.rect.width, font.horizontalAdvance(QString::fromStdString(line.text)));
            painter_.fillRect(QRectF(line.rect.x - 2, line.rect.centre().y - 7, width + 4, 14), ground(box.depth + 1));
        }
        paintLines(box, mix(colours_.muted, colours_.text, 0.5F));
    }

    void paintEdge(EdgeId id, bool marked) {
        fade(id);
        const std::vector<Point>& points = scene_.layout[id].path;
        if (points.size() < 4) return;
        const QPointF along = scene_.layout.direction == Direction::Down ? QPointF(0, 1) : QPointF(1, 0);
        const QPointF tip = toQt(points.back());
        QPainterPath path(toQt(points.front()));
        for (std::size_t i = 1; i + 2 < points.size(); i += 3) {
            // Stroking costs as much out of view as in it, and an edge may be many screens long.
            Rect hull{points[i - 1].x, points[i - 1].y};
            for (std::size_t k = i; k < i + 3; ++k) hull = hull.united({points[k].x, points[k].y});
            if (!hull.grown(kArrowLength).intersects(options_.area)) {
                path.moveTo(toQt(points[i + 2]));
                continue;
            }
            // The line stops inside the arrowhead, whose point it would blunt.
            const QPointF back = i + 3 == points.size() ? along * (kArrowLength - 1) : QPointF();
            path.cubicTo(toQt(points[i]), toQt(points[i + 1]) - back, toQt(points[i + 2]) - back);
        }
        const QColor& colour = marked ? colours_.accent : colours_.edge;
        painter_.strokePath(path, QPen(colour, std::max(marked ? 1.9 : 1.3, 0.8 / options_.zoom)));
        const QPointF across = along.transposed() * 3.6;
        const QPointF head[] = {tip, tip - along * kArrowLength + across, tip - along * kArrowLength - across};
        painter_.setPen(Qt::NoPen);
        painter_.setBrush(colour);
        painter_.drawConvexPolygon(head, 3);
    }

    void paintLabel(EdgeId id) {
        const Edge& edge = scene_.layout[id];
        if (!detailed_ || edge.label.empty()) return;
        fade(id);
        paintText(edge.label, toQt(edge.labelRect), smallFont_, isMarked(id) ? colours_.accent : colours_.muted);
    }

    /// An input, an output or a stub.
    void paintTerminal(const Box& box, bool hovered) {
        const QRectF rect = toQt(box.rect);
        const bool chosen = box.value == options_.selection.value;
        const bool stub = box.kind == BoxKind::Stub;
        QPen outline(chosen || hovered ? colours_.accent : colours_.edge, 1);
        if (const Swatch look = swatch(box); look.strong) outline = QPen(look.colour, 1.6);
        if (stub) outline.setDashPattern({3, 2});
        painter_.setPen(outline);
        painter_.setBrush(stub ? ground(box.depth) : colours_.card);
        const double corner = std::min(rect.height() / 2, 13.0);
        painter_.drawRoundedRect(rect, corner, corner);
        if (detailed_) return paintLines(box, colours_.text);
        paintLargeTitle(box, rect.adjusted(6, 0, -6, 0), colours_.text, true);
    }

    void paintBox(const Box& box, bool hovered) {
        if (box.kind != BoxKind::Node && box.kind != BoxKind::ClosedGroup) return paintTerminal(box, hovered);
        const Swatch look = swatch(box);
        const QRectF rect = toQt(box.rect);
        const QPen outline(mix(colours_.card, look.colour, look.strong || hovered ? 1 : 0.62F), look.strong ? 1.6 : 1);
        const QColor band = look.strong
                                ? look.colour
                                : mix(colours_.card, look.colour, (colours_.dark ? 0.26F : 0.17F) + 0.25F * look.depth);
        const QColor ink = look.strong
                               ? colours_.panel
                               : mix(look.colour, colours_.text, (colours_.dark ? 0.55F : 0.45F) + 0.35F * look.depth);
        painter_.setPen(outline);
        painter_.setBrush(colours_.card);
        // A second card behind it says that there is more inside.
        if (box.kind == BoxKind::ClosedGroup) painter_.drawRoundedRect(rect.translated(4, 4), kCorner, kCorner);

        painter_.setPen(Qt::NoPen);
        const bool hasBody = detailed_ && box.lines.size() > 1;
        if (hasBody) painter_.drawRoundedRect(rect, kCorner, kCorner);
        painter_.setBrush(band);
        const QRectF top(rect.topLeft(), QSizeF(rect.width(), hasBody ? metrics::kTitleHeight : rect.height()));
        painter_.drawRoundedRect(top, kCorner, kCorner);
        if (hasBody) painter_.drawRect(top.adjusted(0, kCorner, 0, 0));
        painter_.setPen(outline);
        painter_.setBrush(Qt::NoBrush);
        painter_.drawRoundedRect(rect, kCorner, kCorner);

        if (!detailed_) return paintLargeTitle(box, rect.adjusted(4, 0, -4, 0), ink, true);
        paintLines(box, ink);
        if (box.expands)
            paintPlus({rect.right() - metrics::kSignWidth + 4, rect.top() + metrics::kTitleHeight / 2}, ink);
    }

    /// The sign of a node that opens into other ops.
    void paintPlus(const QPointF& centre, const QColor& ink) {
        painter_.setPen(QPen(ink, 0.9));
        painter_.setBrush(Qt::NoBrush);
        painter_.drawRoundedRect(QRectF(centre - QPointF(4.5, 4.5), QSizeF(9, 9)), 2, 2);
        for (const QPointF& arm : {QPointF(2, 0), QPointF(0, 2)}) painter_.drawLine(centre - arm, centre + arm);
    }

    void paintBadges(const std::vector<BoxId>& boxes) {
        for (const BoxId id : boxes) {
            const Box& box = scene_.layout[id];
            const Swatch look = swatch(box);
            if (box.kind == BoxKind::Frame || (!box.node && !box.group && !look.strong)) continue;
            fade(id);
            if (look.sign.isNull()) {
                if (options_.heat.overlay != nullptr) paintFigure(box, look);
                continue;
            }
            const QPointF corner(box.rect.right() - 1, box.rect.y + 1);
            paintBadge(painter_, corner, 9, {ground(box.depth)});
            paintBadge(painter_, corner, 7.5, look);
        }
    }

    /// A tag astride the top right corner.
    void paintFigure(const Box& box, const Swatch& look) {
        const Overlay& overlay = *options_.heat.overlay;
        const QString text = overlay.describe(overlay.figureOf(box));
        const double width = QFontMetricsF(tagFont_).horizontalAdvance(text) + 10;
        const QRectF tag(std::max(box.rect.right() + 10 - width, box.rect.centre().x + 6), box.rect.y - 10, width, 14);
        painter_.setPen(QPen(look.colour, 1));
        painter_.setBrush(colours_.card);
        painter_.drawRoundedRect(tag, 7, 7);
        paintText(text.toStdString(), tag, tagFont_, colours_.text, true);
    }

    void paintNeighbours(const std::vector<BoxId>& boxes) {
        if (options_.highlight == nullptr) return;
        const std::vector<BoxId>& near = options_.highlight->neighbours;
        painter_.setPen(QPen(colours_.accent, std::max(1.4, 1 / options_.zoom)));
        painter_.setBrush(Qt::NoBrush);
        for (const BoxId id : boxes) {
            if (!std::binary_search(near.begin(), near.end(), id)) continue;
            const Box& box = scene_.layout[id];
            const double corner = box.value ? std::min(box.rect.height / 2, 13.0) : kCorner;
            painter_.drawRoundedRect(toQt(box.rect), corner, corner);
        }
    }

    void paintRing(const Box& box, bool selected) {
        // A value shows on its edges and its weight line; a ring around the producer would say "node".
        if (selected && options_.selection.value && box.value != options_.selection.value) return;
        const double unit = std::max(1.0, 0.8 / options_.zoom);
        const double corner = (box.value ? 13 : box.kind == BoxKind::Frame ? 10 : kCorner) + 2;
        const double behind = box.kind == BoxKind::ClosedGroup ? 4 : 0;
        painter_.setRenderHint(QPainter::Antialiasing);
        painter_.setPen(QPen(colours_.accent, 2 * unit));
        painter_.setBrush(Qt::NoBrush);
        painter_.drawRoundedRect(toQt(box.rect.grown(2.5 * unit)).adjusted(0, 0, behind, behind), corner, corner);
    }

    QPainter& painter_;
    const Scene& scene_;
    const PaintOptions& options_;
    const bool detailed_;
    const Theme& colours_ = theme();
    const QFont titleFont_ = scalableFont(metrics::kTitleFontSize - 1, true);
    const QFont tagFont_ = scalableFont(10, false);
    const QFont smallFont_ = scalableFont(metrics::kFontSize, false);
};

}  // namespace

void paintScene(QPainter& painter, const Scene& scene, const PaintOptions& options) {
    ScenePainter(painter, scene, options).paint();
}

void paintRings(QPainter& painter, const Scene& scene, const PaintOptions& options) {
    ScenePainter(painter, scene, options).paintRings();
}

OverviewInks overviewInks(const Scene& scene, const PaintOptions& options) {
    QPainter unused;
    return ScenePainter(unused, scene, options).inks();
}

}  // namespace opscope::viewer
