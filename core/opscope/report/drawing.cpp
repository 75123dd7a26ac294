#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/analysis/profile/profile.h>
#include <opscope/base/number_text.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/layout/box_text.h>
#include <opscope/report/drawing.h>
#include <opscope/report/graph_part.h>

namespace opscope {
namespace {

constexpr std::size_t kDefaultReach = 2;
constexpr std::size_t kMostBoxes = 5000;    // By default. Browsers and Graphviz crawl on many more.
constexpr std::size_t kTooltipCells = 400;  // A line. Graphviz refuses strings of more than 16 KiB.
constexpr std::size_t kCaptionCells = 100;
constexpr double kMargin = 16;

std::string nameOf(std::optional<Verdict> verdict) {
    return std::string(verdict ? toString(*verdict) : "not judged");
}

/// Colours by verdict, and says in the caption what would otherwise make the picture look better than the run was.
void addVerdicts(Drawing& drawing, const Trace* trace) {
    drawing.compared = trace != nullptr && !trace->judgements.empty();
    std::vector<std::optional<Verdict>> all;
    if (drawing.compared) all = nodeVerdicts(*trace);
    all.resize(drawing.whole->nodes.size());
    for (const NodeId original : drawing.originals) drawing.verdicts.push_back(all[original.index()]);
    drawing.groupVerdicts = worstByGroup(drawing.hierarchy, drawing.verdicts);
    if (trace == nullptr) return;

    const auto faults = [](const auto& list) { return std::count(list.begin(), list.end(), Verdict::Fault); };
    if (const auto outside = faults(all) - faults(drawing.verdicts); outside > 0) {
        drawing.caption.push_back(countOf(static_cast<std::size_t>(outside), "faulty node") + " outside this part");
    }
    if (trace->cutShort || (trace->run && trace->run->outcome != Outcome::Finished)) {
        drawing.caption.emplace_back("The run did not finish, or its trace is cut short");
    }
}

/// The depth of the deepest open group; the root's is 0.
std::uint32_t openDepth(const Drawing& drawing) {
    std::uint32_t depth = 0;
    for (std::size_t i = 0; i < drawing.open.size(); ++i) {
        if (drawing.open[i]) depth = std::max(depth, drawing.hierarchy.groups()[i].depth);
    }
    return depth;
}

void openTo(Drawing& drawing, std::size_t depth) {
    drawing.open.clear();
    for (const Group& group : drawing.hierarchy.groups()) drawing.open.push_back(group.depth <= depth);
}

struct LegendItem {
    Colour colour;
    std::string sign;
    std::string label;
};

/// Every verdict, or the categories that are drawn. Categories of one colour share an item.
std::vector<LegendItem> legendOf(const Drawing& drawing, const Layout& layout, const Palette& palette) {
    std::vector<LegendItem> items;
    if (drawing.compared) {
        const std::optional<Verdict> all[] = {Verdict::Ok, Verdict::Fault, Verdict::Inherited, Verdict::Unchecked, {}};
        for (const auto& verdict : all) items.push_back({palette.colourOf(verdict), signOf(verdict), nameOf(verdict)});
        return items;
    }
    std::vector<OpCategory> drawn;
    for (const Box& box : layout.boxes) {
        if (box.node && box.kind != BoxKind::Frame) drawn.push_back(box.category);
    }
    std::sort(drawn.begin(), drawn.end());
    drawn.erase(std::unique(drawn.begin(), drawn.end()), drawn.end());
    for (const OpCategory category : drawn) {
        const Colour colour = palette.colourOf(category);
        const auto same = std::find_if(items.begin(), items.end(), [&](auto& item) { return item.colour == colour; });
        if (same == items.end()) {
            items.push_back({colour, {}, std::string(toString(category))});
        } else {
            same->label += ", " + std::string(toString(category));
        }
    }
    return items;
}

Sheet sheetOf(const Drawing& drawing, const Palette& palette, Progress* progress) {
    constexpr double kRow = 20;
    constexpr double kNarrowest = 420;
    Sheet sheet{layOut(*drawing.graph, drawing.types, drawing.hierarchy, drawing.open, {}, progress)};
    const Rect& graph = sheet.layout.bounds;
    double width = std::max(graph.width, kNarrowest);
    double y = kMargin - 4;
    for (const std::string& line : drawing.caption) {
        const std::string text = elided(line, kCaptionCells);
        const Rect rect{kMargin, y, static_cast<double>(cellsOf(text)) * metrics::kTitleCharWidth, kRow};
        sheet.lines.push_back({TextRole::Title, text, rect});
        width = std::max(width, rect.right() + kMargin);
        y += kRow;
    }
    double x = kMargin;
    for (const LegendItem& item : legendOf(drawing, sheet.layout, palette)) {
        const double length = static_cast<double>(item.label.size()) * metrics::kCharWidth;
        if (x + kRow + length + kMargin > width) {
            x = kMargin;
            y += kRow;
        }
        sheet.keys.push_back({{x + 7, y + kRow / 2}, item.colour, item.sign});
        sheet.lines.push_back({TextRole::Detail, item.label, {x + kRow - 1, y, length, kRow}});
        x += kRow + length + 8;
    }
    sheet.offset = {std::floor((width - graph.width) / 2), y + kRow};
    sheet.bounds = {0, 0, std::ceil(width), std::ceil(sheet.offset.y + graph.height)};
    for (const Box& box : sheet.layout.boxes) {
        if (!drawing.isJudgedFrame(box)) continue;
        const Point corner{sheet.offset.x + box.rect.right() - 3, sheet.offset.y + box.rect.y + 3};
        sheet.keys.push_back({corner, drawing.colourOf(box, palette), signOf(drawing.verdictOf(box))});
    }
    return sheet;
}

}  // namespace

std::vector<std::string> tooltipLines(const std::vector<std::string>& lines) {
    std::vector<std::string> kept;
    for (const std::string& line : lines) {
        if (!line.empty()) kept.push_back(elided(line, kTooltipCells));
    }
    return kept;
}

std::optional<std::size_t> parseDepth(std::string_view text) {
    if (text.empty()) return {};
    std::size_t depth = 0;
    if (!parseWhole(text, depth)) fail("--depth cannot be " + quote(text), "give a whole number, 0 or more");
    return depth;
}

InputFacts observedInputs(const Model& model) {
    return model.trace ? inputsOfRun(*model.trace) : InputFacts();
}

std::vector<std::optional<Verdict>> worstByGroup(const Hierarchy& hierarchy,
                                                 const std::vector<std::optional<Verdict>>& verdicts) {
    const std::vector<Group>& groups = hierarchy.groups();
    std::vector<std::optional<Verdict>> worst(groups.size());
    for (std::size_t i = groups.size(); i-- > 0;) {  // Children come after their parents.
        const auto take = [&](std::optional<Verdict> verdict) { worst[i] = std::max(worst[i], verdict); };
        bool complete = true;
        for (const Member& member : groups[i].members) {
            const std::optional<Verdict> verdict =
                member.node ? verdicts[member.node.index()] : worst[member.group.index()];
            complete = complete && verdict;
            take(verdict);
        }
        for (const NodeId node : groups[i].folded) take(verdicts[node.index()]);
        if (!complete && worst[i] == Verdict::Ok) worst[i].reset();  // A pass must not cover what was not judged.
    }
    return worst;
}

Drawing makeDrawing(const Model& model, const DrawingOptions& options, Progress* progress) {
    if (!options.scope.empty() && !options.around.empty()) {
        fail("--scope and --around each pick the part to draw", "give only one of them");
    }
    const Graph& whole = *model.graph;
    Hierarchy hierarchy(whole, {}, progress);
    std::string title = printable(model.path.substr(model.path.rfind('/') + 1));
    std::vector<NodeId> nodes;
    NodeId centre;
    if (!options.around.empty()) {
        const std::size_t reach = options.depth.value_or(kDefaultReach);
        centre = findNode(whole, options.around);
        nodes = nodesAround(whole, hierarchy, centre, reach);
        title += fmt::format(": within {} of {}", countOf(reach, "edge"), printable(labelOf(whole, centre)));
    } else if (!options.scope.empty()) {
        const ScopeId scope = findScope(whole.provenance, options.scope);
        nodes = nodesInScope(whole, hierarchy, scope);
        if (nodes.empty()) fail(fmt::format("the scope {} has no nodes", quote(options.scope)), "name one around it");
        title += ": " + printable(whole.provenance.scopePath(scope));
    }

    std::shared_ptr<const Graph> graph = model.graph;
    if (nodes.empty()) {
        for (std::size_t i = 0; i < whole.nodes.size(); ++i) nodes.emplace_back(i);
    } else {
        GraphPart part = extractPart(whole, hierarchy, nodes);
        graph = std::make_shared<const Graph>(std::move(part.graph));
        nodes = std::move(part.originals);
        hierarchy = Hierarchy(*graph, {}, progress);
    }
    Drawing drawing{.whole = model.graph,
                    .graph = graph,
                    .types = inferTypes(whole, observedInputs(model), progress),
                    .hierarchy = std::move(hierarchy),
                    .mayClose = !centre && !options.depth,
                    .originals = nodes,
                    .caption = {title}};
    if (drawing.mayClose) {
        drawing.open = drawing.hierarchy.defaultOpen(kMostBoxes);
        // Nobody can open a group in a picture, so side computations show wherever there is room.
        for (std::size_t i = 0; graph->nodes.size() <= kMostBoxes && i < drawing.open.size(); ++i) {
            if (drawing.hierarchy.groups()[i].auxiliary) drawing.open[i] = true;
        }
    } else {
        openTo(drawing, centre ? std::numeric_limits<std::size_t>::max() : *options.depth);
    }
    if (centre) {
        drawing.centre =
            NodeId(static_cast<std::size_t>(std::find(nodes.begin(), nodes.end(), centre) - nodes.begin()));
    }
    addVerdicts(drawing, model.trace.get());
    return drawing;
}

std::optional<Verdict> Drawing::verdictOf(const Box& box) const {
    if (box.group) return groupVerdicts[box.group.index()];
    return box.node ? verdicts[box.node.index()] : std::nullopt;
}

bool Drawing::isJudgedFrame(const Box& box) const {
    return compared && box.kind == BoxKind::Frame && hierarchy[box.group].kind == GroupKind::Function;
}

Colour Drawing::colourOf(const Box& box, const Palette& palette) const {
    if (compared) return palette.colourOf(verdictOf(box));
    return box.node ? palette.colourOf(box.category) : palette.muted;
}

std::vector<std::string> tooltipOf(const Graph& graph, const GraphTypes& types, ValueId value) {
    return tooltipLines({labelOf(graph, value), toString(types[value])});
}

std::vector<std::string> tooltipOf(const Graph& graph, NodeId id) {
    const Node& node = graph[id];
    const Origin origin = originOf(graph, id);
    return tooltipLines(
        {fmt::format("{}{} (#{})", qualifiedOp(node), node.name.empty() ? "" : " " + quote(node.name), id.index()),
         graph.provenance.scopePath(origin.scope), describeOrigin(graph, origin),
         origin.userFrame != 0 ? std::string(trim(graph.provenance.location(origin.userFrame).text)) : ""});
}

std::vector<std::string> Drawing::describe(ValueId value) const {
    return tooltipOf(*whole, types, value);
}

std::vector<std::string> Drawing::describe(const Box& box) const {
    if (!box.node && !box.group) return box.value ? describe(box.value) : std::vector<std::string>();
    std::vector<std::string> lines;
    if (box.node) {
        lines = tooltipOf(*whole, originals[box.node.index()]);
    } else {
        const Group& group = hierarchy[box.group];
        lines = tooltipLines({group.kind == GroupKind::Scope ? whole->provenance.scopePath(group.scope) : group.name,
                              group.detail, countOf(group.nodeCount, "node")});
    }
    if (compared) lines.push_back(nameOf(verdictOf(box)));
    return lines;
}

std::string Drawing::report(const std::string& path) const {
    std::string text = fmt::format("Wrote {}: {}", printable(path), countOf(graph->nodes.size(), "node"));
    if (graph != whole) text += " of " + withCommas(whole->nodes.size());
    const std::uint32_t shown = openDepth(*this);
    std::uint32_t deepest = 0;
    for (const Group& group : hierarchy.groups()) deepest = std::max(deepest, group.depth);
    if (shown < deepest) {
        text += fmt::format(", with groups open to depth {} of {}. To see more, use --depth, --scope or --around",
                            shown, deepest);
    }
    return text + ".";
}

Sheet layOutSheet(Drawing& drawing, const Palette& palette, const SheetLimit& limit, Progress* progress) {
    while (true) {
        Sheet sheet = sheetOf(drawing, palette, progress);
        const Rect& size = sheet.bounds;
        if (std::max(size.width, size.height) <= limit.side && size.width * size.height <= limit.area) return sheet;
        const std::uint32_t depth = openDepth(drawing);
        if (!drawing.mayClose || depth == 0) {
            fail(fmt::format("the picture would be {:.0f} by {:.0f} pixels, too large for a legible {}", size.width,
                             size.height, limit.format),
                 "open fewer groups (--depth), draw a part (--scope, --around), or write an .svg file");
        }
        openTo(drawing, depth - 1);
    }
}

}  // namespace opscope
