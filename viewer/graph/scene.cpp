#include "graph/scene.h"

#include "shell/document.h"

namespace opscope::viewer {

std::shared_ptr<const Scene> makeScene(const std::shared_ptr<const Document>& document, OpenGroups open,
                                       const LayoutOptions& options, Progress& progress) {
    Layout layout = layOut(document->graph(), document->types, document->hierarchy, open, options, &progress);
    return std::make_shared<const Scene>(document, std::move(open), std::move(layout));
}

Selection selectionOf(const Box& box) {
    if (box.node) return {.node = box.node};
    if (box.group) return {.group = box.group};
    return {.value = box.value};
}

NodeId nodeNear(const Document& document, const Selection& selection) {
    if (!selection.value) return selection.node;
    const Value& value = document.graph()[selection.value];
    return value.weight && !value.consumers.empty() ? value.consumers.front() : value.producer;
}

BoxId boxOf(const Scene& scene, const Selection& selection) {
    const Layout& layout = scene.layout;
    if (selection.group) return layout.boxOf(selection.group);
    for (std::size_t i = 0; selection.value && i < layout.boxes.size(); ++i) {
        const Box& box = layout.boxes[i];
        if (box.value == selection.value && box.kind != BoxKind::Stub) return BoxId(i);
    }
    const NodeId node = nodeNear(*scene.document, selection);
    return node ? layout.boxOf(node) : BoxId();
}

}  // namespace opscope::viewer
