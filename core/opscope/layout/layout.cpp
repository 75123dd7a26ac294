#include <utility>

#include <opscope/layout/arrange.h>
#include <opscope/layout/layout.h>
#include <opscope/layout/scene.h>

namespace opscope {
namespace {

// The flat view is laid out in sections too, whose frames take no room and are dropped afterwards.
constexpr HierarchyOptions kFlatSections{.scopes = false, .longestList = 400, .sectionLength = 128};

/// Drops the frames that have no text.
void dropHiddenFrames(Layout& layout) {
    std::vector<BoxId> moved(layout.boxes.size());  // A dropped frame's entry is that of the frame around it.
    std::size_t kept = 0;
    for (std::size_t i = 0; i < moved.size(); ++i) {
        Box box = std::move(layout.boxes[i]);
        if (box.parent) box.parent = moved[box.parent.index()];
        box.depth = box.parent ? layout[box.parent].depth + 1 : 0;
        moved[i] = box.lines.empty() ? box.parent : BoxId(kept);
        if (!box.lines.empty()) layout.boxes[kept++] = std::move(box);
    }
    layout.boxes.resize(kept);
    for (Edge& edge : layout.edges) {
        edge.from = moved[edge.from.index()];
        edge.to = moved[edge.to.index()];
    }
    for (BoxId& box : layout.nodeBoxes) {
        if (box) box = moved[box.index()];
    }
}

Layout layOutGroups(const Graph& graph, const GraphTypes& types, const Hierarchy& hierarchy, const OpenGroups& open,
                    const LayoutOptions& options, Progress* progress) {
    const BoxWriter writer(graph, types, hierarchy, options);
    Layout layout = collectScene(graph, hierarchy, open, writer, progress);
    layout.direction = options.direction;
    for (Box& box : layout.boxes) {
        if (!options.flat || !box.group) continue;
        if (hierarchy[std::exchange(box.group, {})].kind == GroupKind::Section) box.lines.clear();
    }
    replaceFarEdges(graph, layout);
    arrange(layout, writer, options, progress);
    return layout;
}

}  // namespace

Layout layOut(const Graph& graph, const GraphTypes& types, const Hierarchy& hierarchy, const OpenGroups& open,
              const LayoutOptions& options, Progress* progress) {
    if (!options.flat) return layOutGroups(graph, types, hierarchy, open, options, progress);
    const Hierarchy sections(graph, kFlatSections, progress);
    Layout layout = layOutGroups(graph, types, sections, OpenGroups(sections.groups().size(), true), options, progress);
    dropHiddenFrames(layout);
    layout.groupBoxes.assign(hierarchy.groups().size(), {});
    return layout;
}

}  // namespace opscope
