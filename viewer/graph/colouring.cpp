#include "graph/colouring.h"

#include <QPainter>

#include <opscope/layout/layout.h>

#include "shell/document.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

Swatch swatchOf(std::optional<Verdict> verdict) {
    const QChar sign = !verdict                         ? u'–'
                       : *verdict == Verdict::Ok        ? u'✓'
                       : *verdict == Verdict::Unchecked ? u'?'
                       : *verdict == Verdict::Inherited ? u'↓'
                                                        : u'!';
    return {theme().colourOf(verdict), sign, verdict == Verdict::Fault};
}

}  // namespace

Swatch swatchOf(const Document& document, Colouring colouring, const Box& box) {
    if (!box.node && !box.group) return {theme().neutral};
    if (colouring == Colouring::Verdict) {
        return swatchOf(box.group ? document.groupVerdicts[box.group.index()] : document.verdicts[box.node.index()]);
    }
    return {box.node ? theme().colourOf(box.category) : theme().muted};
}

std::vector<LegendEntry> legendOf(Colouring colouring) {
    std::vector<LegendEntry> entries;
    if (colouring == Colouring::Verdict) {
        const std::optional<Verdict> verdicts[] = {Verdict::Ok, Verdict::Fault, Verdict::Inherited, Verdict::Unchecked,
                                                   std::nullopt};
        for (const auto& verdict : verdicts) entries.push_back({swatchOf(verdict), display(verdictName(verdict))});
        return entries;
    }
    const std::pair<OpCategory, const char*> categories[] = {
        {OpCategory::Convolution, "conv"},      {OpCategory::MatrixProduct, "matmul"},
        {OpCategory::Normalisation, "norm"},    {OpCategory::Activation, "activation"},
        {OpCategory::Pooling, "pool, reduce"},  {OpCategory::Elementwise, "elementwise"},
        {OpCategory::Movement, "data movement"}};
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
