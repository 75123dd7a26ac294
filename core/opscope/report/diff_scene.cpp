#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/layout/arrange.h>
#include <opscope/report/diff_scene.h>

namespace opscope {
namespace {

constexpr std::size_t kMostNodes = 20;      // Of a hunk, on one side.
constexpr std::size_t kMostNeighbours = 8;  // That one side asks for. It also shows those of the other.
constexpr std::size_t kMostChanges = 5;     // On one node.
constexpr std::size_t kNoteCells = 46;
constexpr std::size_t kNoteLines = 5;  // For one value.

/// What to draw of one graph.
struct Selection {
    std::set<NodeId> nodes;
    std::set<ValueId> inputs;
    std::set<ValueId> outputs;
    std::vector<NodeId> rest;  // Of the hunk: those that share one box.

    std::size_t size() const { return nodes.size() + inputs.size() + outputs.size(); }
};

void sortByOrder(const DrawnSide& side, std::vector<NodeId>& nodes) {
    std::sort(nodes.begin(), nodes.end(),
              [&](NodeId x, NodeId y) { return side.order[x.index()] < side.order[y.index()]; });
}

/// Selects the first nodes of a hunk and the neighbours of all, and counts what is left out in `scene`.
Selection select(const DrawnSide& side, const std::vector<NodeId>& own, HunkScene& scene) {
    scene.nodesLeftOut = own.size() - std::min(own.size(), kMostNodes);
    const auto cut = own.end() - static_cast<std::ptrdiff_t>(scene.nodesLeftOut);
    Selection chosen{.nodes = {own.begin(), cut}, .rest = {cut, own.end()}};
    Selection seen;
    const auto offer = [&](auto list, auto id) {
        if ((seen.*list).insert(id).second && seen.size() <= kMostNeighbours) (chosen.*list).insert(id);
    };
    const auto offerNode = [&](NodeId id) {
        if (side.marks[id.index()] == DiffMark::Unchanged && !side.hierarchy.foldedInto(id))
            offer(&Selection::nodes, id);
    };
    for (const NodeId id : own) {
        forEachRead(side.graph[id], [&](ValueId read) {
            const Value& value = side.graph[read];
            if (value.producer) offerNode(value.producer);
            if (!value.producer && !value.weight) offer(&Selection::inputs, read);
        });
        for (const ValueId result : side.graph[id].outputs) {
            if (!result) continue;
            if (side.leavesBlock[result.index()]) offer(&Selection::outputs, result);
            for (const NodeId reader : side.graph[result].consumers) offerNode(reader);
        }
    }
    scene.neighboursLeftOut = seen.size() - std::min(seen.size(), kMostNeighbours);
    return chosen;
}

/// The output of `to` in the place that `value` has among the main outputs of `from`, if any.
ValueId outputInPlaceOf(const Graph& from, ValueId value, const Graph& to) {
    const std::vector<ValueId>& outputs = from.main().outputs;
    const auto place = static_cast<std::size_t>(std::find(outputs.begin(), outputs.end(), value) - outputs.begin());
    return place < outputs.size() && outputs.size() == to.main().outputs.size() ? to.main().outputs[place] : ValueId();
}

/// Adds to `mine` the partners of the other side's neighbours.
void mirror(const DrawnSide& side, Selection& mine, const DrawnSide& other, const Selection& theirs,
            const GraphMatch& match) {
    for (const NodeId id : theirs.nodes) {
        const NodeId partner = (side.isA ? match.nodeInA : match.nodeInB)[id.index()];
        if (partner && other.marks[id.index()] == DiffMark::Unchanged) mine.nodes.insert(partner);
    }
    for (const ValueId input : theirs.inputs) {
        const ValueId partner = (side.isA ? match.valueInA : match.valueInB)[input.index()];
        if (!partner || side.graph[partner].producer) continue;
        const std::vector<NodeId>& readers = side.graph[partner].consumers;
        if (side.leavesBlock[partner.index()] ||
            std::any_of(readers.begin(), readers.end(), [&](NodeId id) { return mine.nodes.contains(id); })) {
            mine.inputs.insert(partner);
        }
    }
    for (const ValueId output : theirs.outputs) {
        const ValueId partner = outputInPlaceOf(other.graph, output, side.graph);
        if (partner && (mine.nodes.contains(side.graph[partner].producer) || mine.inputs.contains(partner))) {
            mine.outputs.insert(partner);
        }
    }
}

/// Breaks a list after its commas. The last line takes what remains, to be elided.
std::vector<std::string> wrapped(std::string_view text) {
    std::vector<std::string> lines;
    while (text.size() > kNoteCells && lines.size() + 1 < kNoteLines) {
        std::size_t comma = text.rfind(", ", kNoteCells - 3);
        if (comma == std::string_view::npos) comma = text.find(", ");
        if (comma == std::string_view::npos) break;
        lines.emplace_back(text.substr(0, comma + 1));
        text.remove_prefix(comma + 2);
    }
    lines.emplace_back(text);
    for (std::size_t i = 1; i < lines.size(); ++i) lines[i].insert(0, "  ");
    return lines;
}

Box boxForRest(std::size_t count) {
    std::string text = countOf(count, "more node");
    const Rect rect{0, 0, static_cast<double>(text.size() + 2) * metrics::kTitleCharWidth, metrics::kTitleHeight};
    return {.kind = BoxKind::ClosedGroup, .rect = rect, .lines = {{TextRole::Title, std::move(text), rect}}};
}

/// Each side says what it has. The size of a weight's change goes to B.
std::vector<std::string> notesOf(const Change& change, bool isA) {
    std::vector<std::string> notes;
    const std::string& value = isA ? change.inA : change.inB;
    if (change.inA != change.inB) {
        const char* joint = change.kind == ChangeKind::Attribute ? " = " : ": ";
        notes = wrapped(change.subject + joint + (value.empty() ? "(none)" : value));
    } else if (isA || !change.delta) {
        notes.push_back(change.subject + (change.delta ? ": old values" : " changed"));
    }
    if (isA || !change.delta || change.delta->changedElements == 0) return notes;
    const WeightDelta& delta = *change.delta;
    if (notes.empty()) {
        const bool all = delta.changedElements == delta.elements;
        notes.push_back(fmt::format("{}: {} {} changed", change.subject,
                                    all ? "all" : withCommas(delta.changedElements) + " of",
                                    countOf(delta.elements, "value")));
    }
    notes.push_back(fmt::format("  by up to {:.3g}, {:.3g}% of the norm", delta.largest, 100 * delta.relative));
    return notes;
}

/// Makes room in `box` for notes on `changes`, which replace its own lines on the same attributes.
std::vector<TextLine> annotate(Box& box, const std::vector<Change>& changes, bool isA) {
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < std::min(changes.size(), kMostChanges); ++i) {
        for (std::string& text : notesOf(changes[i], isA)) texts.push_back(std::move(text));
        const std::string start = changes[i].subject + " = ";
        std::erase_if(box.lines, [&](const TextLine& line) {
            // A long name is cut short by the ellipsis.
            const std::string_view kept = std::string_view(line.text).substr(0, line.text.find("…"));
            return line.role == TextRole::Attribute && (kept.starts_with(start) || start.starts_with(kept));
        });
    }
    if (changes.size() > kMostChanges) texts.push_back("+" + countOf(changes.size() - kMostChanges, "change"));

    // The second line, the node's name, is always there.
    for (std::size_t i = 2; i < box.lines.size(); ++i) box.lines[i].rect.y = box.lines[i - 1].rect.bottom();
    constexpr double kInset = 3;
    Rect rect = box.lines.back().rect;
    rect.y += kInset;
    std::vector<TextLine> notes;
    notes.reserve(texts.size());
    for (const std::string& raw : texts) {
        std::string text = elided(raw, kNoteCells);
        rect.y += rect.height;
        rect.width = static_cast<double>(cellsOf(text)) * metrics::kCharWidth;
        box.rect.width = std::max(box.rect.width, rect.right() + rect.x);
        box.rect.height = rect.bottom() + 2 * kInset;
        notes.push_back({TextRole::Detail, std::move(text), rect});
    }
    return notes;
}

void layOutSelection(const DrawnSide& side, const Selection& chosen, const GraphDiff& diff, const Hunk& hunk,
                     HunkScene& scene) {
    if (chosen.size() == 0) return;
    const LayoutOptions full{.names = true};
    const LayoutOptions brief{.attributes = false, .weights = false};
    const BoxWriter writer(side.graph, side.types, side.hierarchy, full);
    const BoxWriter briefWriter(side.graph, side.types, side.hierarchy, brief);
    Layout& layout = scene.layout;
    std::map<ValueId, BoxId> sources;
    std::map<NodeId, BoxId> boxes;
    const auto add = [&](Box box) {
        layout.boxes.push_back(std::move(box));
        return BoxId(layout.boxes.size() - 1);
    };
    std::set<std::pair<BoxId, BoxId>> joined;
    const auto connect = [&](ValueId value, BoxId to) {
        const auto source = sources.find(value);
        if (source == sources.end() || source->second == to || !joined.emplace(source->second, to).second) return;
        layout.edges.push_back({.from = source->second, .to = to, .value = value});
    };

    for (const ValueId input : chosen.inputs) sources[input] = add(writer.terminal(BoxKind::Input, input, {}));
    std::vector<NodeId> nodes(chosen.nodes.begin(), chosen.nodes.end());
    sortByOrder(side, nodes);
    for (const NodeId id : nodes) {
        boxes[id] = add((side.marks[id.index()] == DiffMark::Unchanged ? briefWriter : writer).node(id));
        for (const ValueId result : side.graph[id].outputs) {
            if (result) sources[result] = boxes[id];
        }
    }
    const BoxId rest = chosen.rest.empty() ? BoxId() : add(boxForRest(chosen.rest.size()));
    for (const NodeId id : chosen.rest) {
        for (const ValueId result : side.graph[id].outputs) {
            if (result && !writer.isFolded(result)) sources[result] = rest;
        }
    }
    for (const NodeId id : nodes) forEachRead(side.graph[id], [&](ValueId value) { connect(value, boxes[id]); });
    for (const NodeId id : chosen.rest) forEachRead(side.graph[id], [&](ValueId value) { connect(value, rest); });
    for (const ValueId output : chosen.outputs) connect(output, add(writer.terminal(BoxKind::Output, output, {})));

    scene.notes.resize(layout.boxes.size());
    for (const std::size_t i : hunk.changed) {
        const ChangedNode& changed = diff.changed[i];
        const auto found = boxes.find(side.isA ? changed.a : changed.b);
        if (found == boxes.end()) continue;
        const std::size_t box = found->second.index();
        scene.notes[box] = annotate(layout.boxes[box], changed.changes, side.isA);
    }
    arrange(layout, writer, full, nullptr);
}

}  // namespace

DrawnSide::DrawnSide(const Graph& whole, const GraphDiff& diff, bool first)
    : graph(whole),
      isA(first),
      types(inferTypes(whole)),
      hierarchy(whole),
      marks(whole.nodes.size()),
      order(whole.nodes.size()),
      leavesBlock(whole.values.size()) {
    for (const NodeId id : isA ? diff.removed : diff.added)
        marks[id.index()] = isA ? DiffMark::Removed : DiffMark::Added;
    for (const ChangedNode& changed : diff.changed) marks[(isA ? changed.a : changed.b).index()] = DiffMark::Changed;
    std::size_t next = 0;
    for (const Block& block : graph.blocks) {
        for (const NodeId id : block.nodes) order[id.index()] = next++;
        for (const ValueId output : block.outputs) {
            if (output) leavesBlock[output.index()] = true;
        }
    }
}

std::vector<NodeId> nodesOf(const DrawnSide& side, const GraphDiff& diff, const Hunk& hunk) {
    std::vector<NodeId> nodes = side.isA ? hunk.removed : hunk.added;
    for (const std::size_t i : hunk.changed) nodes.push_back(side.isA ? diff.changed[i].a : diff.changed[i].b);
    sortByOrder(side, nodes);
    std::stable_partition(nodes.begin(), nodes.end(), [&](NodeId id) { return !side.hierarchy.foldedInto(id); });
    return nodes;
}

std::array<HunkScene, 2> layOutHunk(const DrawnSide& a, const DrawnSide& b, const GraphDiff& diff, const Hunk& hunk) {
    std::array<HunkScene, 2> scenes;
    Selection inA = select(a, nodesOf(a, diff, hunk), scenes[0]);
    Selection inB = select(b, nodesOf(b, diff, hunk), scenes[1]);
    mirror(a, inA, b, inB, diff.match);
    mirror(b, inB, a, inA, diff.match);
    layOutSelection(a, inA, diff, hunk, scenes[0]);
    layOutSelection(b, inB, diff, hunk, scenes[1]);
    return scenes;
}

}  // namespace opscope
