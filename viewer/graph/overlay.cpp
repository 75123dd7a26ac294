#include "graph/overlay.h"

#include <cmath>

#include <opscope/analysis/duration_text.h>
#include <opscope/base/text.h>
#include <opscope/layout/layout.h>

#include "shell/document.h"
#include "shell/theme.h"

namespace opscope::viewer {
namespace {

/// Three digits, in the first of `units` that can hold them. Each unit is a thousand of the one before.
QString inUnits(double value, std::initializer_list<const char*> units) {
    const auto* unit = units.begin();
    for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
    return QString::number(value, 'g', 3) + u' ' + QString::fromUtf8(*unit);
}

}  // namespace

Overlay::Overlay(std::shared_ptr<const Document> measured, Metric metric)
    : document(std::move(measured)),
      metrics(measureNodes(metric, document->graph(), document->types, document->trace())),
      groups(document->hierarchy.groups().size()) {
    for (std::size_t i = groups.size(); i-- > 0;) {
        const Group& group = document->hierarchy.groups()[i];
        if (group.node && group.kind != GroupKind::Subgraph && !metrics.inBodies.empty()) {
            // A function's nodes hold the time of all its calls. The caller knows the time of this one.
            groups[i] = metrics.nodes[group.node.index()];
            if (groups[i].value) {
                *groups[i].value += metrics.inBodies[group.node.index()];
                continue;
            }
        }
        for (const Member& member : group.members) {
            metrics.accumulate(groups[i],
                               member.group ? groups[member.group.index()] : metrics.nodes[member.node.index()]);
        }
        for (const NodeId node : group.folded) {
            // A call's results are those of its body, which are already counted.
            const Figure& figure = metrics.nodes[node.index()];
            if (figure.value && (node != group.node || !groups[i].value || metric != Metric::OutputBytes)) {
                metrics.accumulate(groups[i], figure);
            }
        }
    }
}

const Figure& Overlay::figureOf(const Box& box) const {
    return box.group ? groups[box.group.index()] : metrics.nodes[box.node.index()];
}

double Overlay::largestIn(const Layout& layout) const {
    double largest = 0;
    for (const Box& box : layout.boxes) {
        if (box.kind != BoxKind::Node && box.kind != BoxKind::ClosedGroup) continue;
        const double value = figureOf(box).value.value_or(0);
        if (std::isfinite(value)) largest = std::max(largest, value);
    }
    return largest;
}

QString Overlay::describe(double value) const {
    switch (metrics.metric) {
    case Metric::Time:
        return display(durationText(value));
    case Metric::Flops:
        return inUnits(value, {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP"});
    case Metric::OutputBytes:
        return display(formatBytes(static_cast<std::uint64_t>(std::min(value, 1e19))));
    case Metric::Error:
        return std::isinf(value) ? QStringLiteral("∞") : QString::number(value, 'g', 2);
    case Metric::Placement:
        if (value == 1) return display(document->trace()->run->backend);
        return value == 0 ? QStringLiteral("folded to a constant") : QStringLiteral("fell back to the reference");
    case Metric::Finiteness:
        break;
    }
    return QString::fromUtf8(value == 0 ? "all finite" : value == 1 ? "Inf" : "NaN");
}

QString Overlay::describe(const Figure& figure) const {
    if (!figure.value) return QStringLiteral("not measured");
    if (!figure.partial) return describe(*figure.value);
    if (continuous()) return QStringLiteral("≥ ") + describe(*figure.value);
    return describe(*figure.value) + QStringLiteral(" where measured");
}

}  // namespace opscope::viewer
