#pragma once

#include <QWidget>

#include <opscope/layout/layout.h>

#include "diff/model_diff.h"
#include "graph/colouring.h"
#include "shell/jobs.h"

class QLabel;

namespace opscope::viewer {

class GraphCanvas;
struct Scene;

Swatch swatchOf(Mark mark);

/// Two graphs side by side, which pan, zoom and open together. Their layouts differ, so it is matched nodes that are
/// kept level, not coordinates.
class LinkedGraphs final : public QWidget {
    Q_OBJECT
public:
    LinkedGraphs(JobPool& jobs, QWidget* parent);

    /// Null shows nothing. Nothing is laid out until reveal().
    void setDiff(std::shared_ptr<const ModelDiff> models);

    /// Selects the pair, opens the groups around it, and centres on it.
    void reveal(const SelectedPair& pair);

    void setAllOpen(bool open);  ///< Closing leaves the groups that were open at first.
    void zoomBy(double factor);
    void fit();

signals:
    void picked(const opscope::viewer::SelectedPair& pair);

private:
    struct Side {
        GraphCanvas* canvas = nullptr;
        QLabel* title = nullptr;
        OpenGroups open;  // These two are as last asked for, and may be ahead of the scene.
        LayoutOptions options;
    };

    void addSide(std::size_t side);
    void pick(std::size_t side, const Selection& selection);
    void toggleGroup(std::size_t side, GroupId group);
    void toggleExpansion(std::size_t side, NodeId node);
    void openAround(std::size_t side);
    void layOutThen(std::function<void()> place);
    void centreOnPair();

    /// Each gives the offset from a point of `lead`'s layout to the one that should be level with it.
    std::optional<QPointF> offsetOfPair(std::size_t lead) const;
    std::optional<QPointF> offsetInView(std::size_t lead) const;

    void follow(std::size_t lead, std::optional<QPointF> offset);
    void followMove(std::size_t lead);
    bool ready() const { return scenes_[kSideA] != nullptr; }

    std::shared_ptr<const ModelDiff> models_;
    Job layingOut_;
    std::array<Side, 2> sides_;
    std::array<std::shared_ptr<const Scene>, 2> scenes_;
    std::array<LayoutOptions, 2> shownOptions_;
    std::array<QPointF, 2> centres_;  // Of the views when they were last in step, in layout units.
    SelectedPair pair_;
};

}  // namespace opscope::viewer
