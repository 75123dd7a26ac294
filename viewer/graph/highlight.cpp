#include "graph/highlight.h"

#include <algorithm>
#include <cmath>

#include <opscope/analysis/dependence.h>

#include "shell/document.h"

namespace opscope::viewer {
namespace {

/// The boxes that read from any of `boxes`, or else that feed them. Frames stand for what is in them, and an edge
/// that was cut into stubs counts as whole.
std::vector<BoxId> linkedTo(const Scene& scene, const std::vector<BoxId>& boxes, bool readers) {
    const Layout& layout = scene.layout;
    std::vector<bool> inside(layout.boxes.size());
    for (const BoxId box : boxes) inside[box.index()] = true;
    if (std::any_of(boxes.begin(), boxes.end(), [&](BoxId box) { return layout[box].kind == BoxKind::Frame; })) {
        for (std::size_t i = 0; i < inside.size(); ++i) {
            if (const BoxId parent = layout.boxes[i].parent; parent && inside[parent.index()]) inside[i] = true;
        }
    }
    std::vector<BoxId> found;
    const auto take = [&](BoxId box) {
        if (box && !inside[box.index()]) found.push_back(box);
    };
    for (const Edge& edge : layout.edges) {
        if (!inside[(readers ? edge.from : edge.to).index()]) continue;
        const BoxId far = readers ? edge.to : edge.from;
        if (layout[far].kind != BoxKind::Stub) {
            take(far);
        } else if (edge.value) {
            const Value& value = scene.document->graph()[edge.value];
            if (!readers) take(value.producer ? layout.boxOf(value.producer) : boxOf(scene, {.value = edge.value}));
            for (std::size_t i = 0; readers && i < value.consumers.size(); ++i) take(layout.boxOf(value.consumers[i]));
        }
    }
    return found;
}

/// The nodes from which to go upstream, or else downstream.
std::vector<NodeId> nodesOf(const Document& document, const Selection& selection, bool upstream) {
    if (selection.group) return document.hierarchy.nodesOf(selection.group);
    if (selection.node) return {selection.node};
    const Value& value = document.graph()[selection.value];
    if (!upstream) return value.consumers;
    return value.producer ? std::vector{value.producer} : std::vector<NodeId>();
}

std::vector<bool> litNodes(const Document& document, const Selection& selection, Reach reach, const Selection& other) {
    const Dependence dependence(document.graph());
    if (!other.empty()) {
        const auto end = [&](const Selection& at) {
            const std::vector<NodeId> nodes = nodesOf(document, at, true);
            return nodes.empty() ? nodesOf(document, at, false) : nodes;
        };
        return dependence.between(end(selection), end(other));
    }
    if (reach == Reach::Upstream) return dependence.upstreamOf(nodesOf(document, selection, true));
    return dependence.downstreamOf(nodesOf(document, selection, false));
}

/// Lights the inputs, outputs and stubs whose values come from a lit node, or go to one, or both, as asked.
void lightTerminals(const Scene& scene, const std::vector<bool>& nodes, bool fromLit, bool toLit, Highlight& lit) {
    const auto isLit = [&](NodeId node) { return node && nodes[node.index()]; };
    const Graph& graph = scene.document->graph();
    std::vector<bool> read(graph.values.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        if (nodes[i]) forEachRead(graph.nodes[i], [&](ValueId value) { read[value.index()] = true; });
    }
    for (const Edge& edge : scene.layout.edges) {
        for (const auto& [id, beside] : {std::pair(edge.from, edge.to), std::pair(edge.to, edge.from)}) {
            const Box& box = scene.layout[id];
            if (!box.value || !lit.boxes[beside.index()]) continue;
            const Value& value = graph[box.value];
            const NodeId owner = graph[value.block].owner;
            const bool comes = isLit(value.producer ? value.producer : owner);
            const bool goes = box.kind == BoxKind::Output ? isLit(owner) : read[box.value.index()];
            if ((comes || !fromLit) && (goes || !toLit)) lit.boxes[id.index()] = true;
        }
    }
}

}  // namespace

Highlight highlightOf(const Scene& scene, const Selection& selection, Reach reach, const Selection& other) {
    Highlight lit;
    if (selection.empty()) return lit;
    const Layout& layout = scene.layout;
    const BoxId selected = boxOf(scene, selection);
    if (reach == Reach::Neighbours && other.empty()) {
        if (!selected || (selection.value && layout[selected].value != selection.value)) return lit;
        lit.neighbours = linkedTo(scene, {selected}, false);
        for (const BoxId reader : linkedTo(scene, {selected}, true)) lit.neighbours.push_back(reader);
        std::sort(lit.neighbours.begin(), lit.neighbours.end());
        return lit;
    }
    const std::vector<bool> nodes = litNodes(*scene.document, selection, reach, other);
    lit.boxes.resize(layout.boxes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        if (!nodes[i]) continue;
        ++lit.nodeCount;
        // A constant is folded into one of its readers, which need not be lit.
        const BoxId box = layout.boxOf(NodeId(i));
        if (box && !scene.document->hierarchy.foldedInto(NodeId(i))) lit.boxes[box.index()] = true;
    }
    // The walk does not enter calls or expansions: what is in them is lit with them.
    std::vector<bool> whole(layout.boxes.size());
    for (std::size_t i = 0; i < layout.boxes.size(); ++i) {
        const Box& box = layout.boxes[i];
        const bool opaque = box.node && nodes[box.node.index()] && box.kind == BoxKind::Frame &&
                            subgraphsOf(scene.document->graph()[box.node]).empty();
        whole[i] = opaque || (box.parent && whole[box.parent.index()]);
        if (whole[i]) lit.boxes[i] = true;
    }
    for (const BoxId end : {selected, boxOf(scene, other)}) {
        if (end) lit.boxes[end.index()] = true;
    }
    lightTerminals(scene, nodes, !other.empty() || reach == Reach::Downstream,
                   !other.empty() || reach == Reach::Upstream, lit);
    for (const Edge& edge : layout.edges) {
        const bool joinsLit = lit.boxes[edge.from.index()] && lit.boxes[edge.to.index()];
        lit.edges.push_back(joinsLit && (other.empty() || lit.nodeCount > 0));
    }
    return lit;
}

BoxId stepFrom(const Scene& scene, BoxId box, Point step) {
    const Layout& layout = scene.layout;
    const Rect& from = layout[box].rect;
    const auto offset = [&](BoxId id) { return toQt(layout[id].rect.centre()) - toQt(from.centre()); };
    const auto nearest = [&](const std::vector<BoxId>& boxes) {
        const auto closer = [&](BoxId a, BoxId b) { return offset(a).manhattanLength() < offset(b).manhattanLength(); };
        return boxes.empty() ? BoxId() : *std::min_element(boxes.begin(), boxes.end(), closer);
    };
    const bool down = layout.direction == Direction::Down;
    if (const double along = down ? step.y : step.x; along != 0) return nearest(linkedTo(scene, {box}, along > 0));

    const auto unsuited = [&](BoxId id) {
        const BoxKind kind = layout[id].kind;
        return kind == BoxKind::Frame || kind == BoxKind::Stub || from.contains(layout[id].rect) ||
               QPointF::dotProduct(offset(id), toQt(step)) < 1;
    };
    std::vector<BoxId> beside = linkedTo(scene, linkedTo(scene, {box}, false), true);
    for (const BoxId id : linkedTo(scene, linkedTo(scene, {box}, true), false)) beside.push_back(id);
    std::erase_if(beside, unsuited);
    if (beside.empty()) {
        beside = scene.index.boxesIn(down ? Rect{0, from.y, layout.bounds.width, from.height}
                                          : Rect{from.x, 0, from.width, layout.bounds.height});
        std::erase_if(beside, unsuited);
    }
    return nearest(beside);
}

}  // namespace opscope::viewer
