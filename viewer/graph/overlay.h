#pragma once

#include <memory>
#include <vector>

#include <QString>

#include <opscope/analysis/node_metrics.h>

namespace opscope {
struct Box;
struct Layout;
}  // namespace opscope

namespace opscope::viewer {

struct Document;

/// One metric of a document, for each node and each group. A job makes it, and it never changes.
struct Overlay {
    Overlay(std::shared_ptr<const Document> measured, Metric metric);

    /// Of a node's or a group's box.
    const Figure& figureOf(const Box& box) const;

    /// The largest finite figure among the boxes that are not frames.
    double largestIn(const Layout& layout) const;

    /// A value with its unit, or the name of a level.
    QString describe(double value) const;
    QString describe(const Figure& figure) const;

    /// Whether its values are amounts, and not levels.
    bool continuous() const { return metrics.metric != Metric::Placement && metrics.metric != Metric::Finiteness; }

    std::shared_ptr<const Document> document;
    NodeMetrics metrics;
    std::vector<Figure> groups;
};

}  // namespace opscope::viewer
