#include "graph/colouring.h"

#include <algorithm>
#include <cmath>

#include <QPainter>

#include <opscope/layout/layout.h>

#include "graph/overlay.h"
#include "shell/document.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

/// The ends of the scale, which is logarithmic.
std::pair<double, double> rangeOf(const Heat& heat) {
    if (heat.overlay->metrics.metric == Metric::Error) return {1e-8, 1};
    const double top = std::max(heat.largest, 1.0);
    return {top / 256, top};
}

Swatch swatchOf(const Figure& figure, const Heat& heat) {
    const Theme& colours = theme();
    if (!figure.value) return {colours.neutral, u'–'};
    const double value = *figure.value;
    if (heat.overlay->continuous()) {
        const auto [low, high] = rangeOf(heat);
        const auto share = static_cast<float>(std::log(std::clamp(value, low, high) / low) / std::log(high / low));
        return {colours.heat(share), {}, share > 0.9F, share};
    }
    if (heat.overlay->metrics.metric == Metric::Placement) {
        if (value == 2) return {colours.warning, u'R', true};
        if (figure.partial) return {colours.doubt, u'?'};
        return value == 1 ? Swatch{colours.accent, u'B'} : Swatch{colours.good, u'C'};
    }
    if (value > 0) return value == 2 ? Swatch{colours.bad, u'!', true} : Swatch{colours.warning, u'∞', true};
    return figure.partial ? Swatch{colours.doubt, u'?'} : Swatch{colours.good, u'✓'};
}

std::vector<LegendEntry> legendOf(const Heat& heat) {
    std::vector<LegendEntry> entries;
    const auto add = [&](const Figure& figure, const QString& label) {
        entries.push_back({swatchOf(figure, heat), label});
    };
    if (heat.overlay->continuous()) {
        const auto [low, high] = rangeOf(heat);
        for (int step = 0; step <= 4; ++step) {
            const double value = low * std::pow(high / low, step / 4.0);
            add({value}, (step == 0 ? QStringLiteral("≤ ") : QString()) + heat.overlay->describe(value));
        }
    } else {
        for (const double level : {0.0, 1.0, 2.0}) add({level}, heat.overlay->describe(level));
        add({0.0, true}, QStringLiteral("partly measured"));
    }
    add({}, heat.overlay->describe(Figure()));
    return entries;
}

}  // namespace

Swatch swatchOf(std::optional<Verdict> verdict) {
    const QChar sign = !verdict                         ? u'–'
                       : *verdict == Verdict::Ok        ? u'✓'
                       : *verdict == Verdict::Unchecked ? u'?'
                       : *verdict == Verdict::Inherited ? u'↓'
                                                        : u'!';
    return {theme().colourOf(verdict), sign, verdict == Verdict::Fault};
}

Swatch swatchOf(const Document& document, Colouring colouring, const Box& box, const Heat& heat) {
    if (!box.node && !box.group) return {theme().neutral};
    if (heat.overlay != nullptr) return swatchOf(heat.overlay->figureOf(box), heat);
    if (colouring == Colouring::Verdict) {
        return swatchOf(box.group ? document.groupVerdicts[box.group.index()] : document.verdicts[box.node.index()]);
    }
    return {box.node ? theme().colourOf(box.category) : theme().neutral};
}

std::vector<LegendEntry> legendOf(Colouring colouring, const Heat& heat) {
    if (heat.overlay != nullptr) return legendOf(heat);
    std::vector<LegendEntry> entries;
    if (colouring == Colouring::Verdict) {
        const std::optional<Verdict> verdicts[] = {Verdict::Ok, Verdict::Fault, Verdict::Inherited, Verdict::Unchecked,
                                                   std::nullopt};
        for (const auto& verdict : verdicts) entries.push_back({swatchOf(verdict), display(verdictName(verdict))});
        return entries;
    }
    const std::pair<OpCategory, const char*> categories[] = {{OpCategory::Convolution, "conv"},
                                                             {OpCategory::MatrixProduct, "matmul"},
                                                             {OpCategory::Normalisation, "norm"},
                                                             {OpCategory::Activation, "activation"},
                                                             {OpCategory::Pooling, "pool, reduce"},
                                                             {OpCategory::Elementwise, "elementwise"},
                                                             {OpCategory::Movement, "movement"},
                                                             {OpCategory::Attention, "attention, RNN"},
                                                             {OpCategory::ControlFlow, "control, quantise"},
                                                             {OpCategory::Other, "other"}};
    for (const auto& [category, label] : categories) entries.push_back({{theme().colourOf(category)}, label});
    return entries;
}

void paintBadge(QPainter& painter, const QPointF& centre, double radius, const Swatch& swatch) {
    painter.setPen(Qt::NoPen);
    painter.setBrush(swatch.colour);
    painter.drawEllipse(centre, radius, radius);
    if (swatch.sign.isNull()) return;
    painter.setPen(theme().panel);
    painter.setFont(textFont(static_cast<int>(radius * 1.5), true));
    painter.drawText(QRectF(centre - QPointF(radius, radius), QSizeF(2 * radius, 2 * radius)),
                     Qt::AlignCenter | Qt::TextDontClip, swatch.sign);
}

}  // namespace opscope::viewer
