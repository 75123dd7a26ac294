#include "graph/anchor.h"

#include <algorithm>

#include "shell/document.h"

namespace opscope::viewer {
namespace {

/// The nearest box that is not a frame or a stub.
BoxId nearestTo(const Scene& scene, Point point) {
    const Rect& bounds = scene.layout.bounds;
    const auto distance = [&](BoxId id) {
        return (toQt(scene.layout[id].rect.centre()) - toQt(point)).manhattanLength();
    };
    for (Rect area = Rect{point.x, point.y}.grown(100);; area = area.grown(area.width)) {
        BoxId best;
        for (const BoxId id : scene.index.boxesIn(area)) {
            const BoxKind kind = scene.layout[id].kind;
            if (kind != BoxKind::Frame && kind != BoxKind::Stub && (!best || distance(id) < distance(best))) best = id;
        }
        if (best || area.contains(bounds)) return best;
    }
}

BoxId counterpart(const Box& box, const Scene& after) {
    if (!box.group) return boxOf(after, selectionOf(box));
    if (const BoxId same = after.layout.boxOf(box.group)) return same;
    // The flat view has no groups.
    const Hierarchy& hierarchy = after.document->hierarchy;
    Member first{.group = box.group};
    while (first.group && !hierarchy[first.group].members.empty()) first = hierarchy[first.group].members.front();
    return first.node ? after.layout.boxOf(first.node) : BoxId();
}

QPointF topOf(const Rect& rect) {
    return {rect.centre().x, rect.y};
}

}  // namespace

QPointF anchorShift(const Scene& before, const Scene& after, const Rect& view, std::optional<Point> cursor,
                    BoxId selected) {
    const Layout& layout = before.layout;
    BoxId held = cursor ? before.index.boxAt(*cursor) : BoxId();
    if (held && layout[held].kind == BoxKind::Frame) {
        // A frame that stays open is only the background: what is in it moves about.
        const BoxId next = counterpart(layout[held], after);
        if (!next || after.layout[next].kind != BoxKind::ClosedGroup) held = nearestTo(before, *cursor);
    }
    if (!held || layout[held].kind == BoxKind::Stub) {
        cursor.reset();
        held = selected && layout[selected].rect.intersects(view) ? selected : nearestTo(before, view.centre());
    }
    const BoxId next = held ? counterpart(layout[held], after) : BoxId();
    if (!next) return {};
    const Rect& from = layout[held].rect;
    const Rect& to = after.layout[next].rect;
    const QPointF shift = topOf(to) - topOf(from);
    // The middle of the top stays put, unless the box shrinks away from the cursor or out of view.
    const QRectF landed = toQt(to).translated(-shift);
    if (cursor && from.contains(*cursor) && !landed.contains(toQt(*cursor))) return toQt(to.centre()) - toQt(*cursor);
    if (from.intersects(view) && !landed.intersects(toQt(view))) return toQt(to.centre()) - toQt(view.centre());
    return shift;
}

}  // namespace opscope::viewer
