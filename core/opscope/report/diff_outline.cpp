#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/core.h>

#include <opscope/analysis/phrases.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/report/diff_outline.h>

namespace opscope {
namespace {

using Kind = DiffLine::Kind;

/// How much of each list is shown.
struct Limits {
    std::size_t headings = SIZE_MAX;
    std::size_t examples = SIZE_MAX;  ///< Edits that get more than a heading.
    std::size_t copies = SIZE_MAX;
    std::size_t nodes = SIZE_MAX;  ///< Of each of a hunk's three lists.
    std::size_t changes = SIZE_MAX;
    std::size_t bytes = SIZE_MAX;  ///< Of a line.
};

Limits limitsOf(DiffDetail detail) {
    if (detail == DiffDetail::All) return {};
    const bool brief = detail == DiffDetail::Brief;
    return {
        .headings = brief ? 4U : 20U, .examples = brief ? 0U : 8U, .copies = 1, .nodes = 8, .changes = 8, .bytes = 240};
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
    std::string text;
    for (const std::string& part : parts) {
        if (!part.empty()) text += (text.empty() ? "" : std::string(separator)) + part;
    }
    return text;
}

std::string percent(double share) {
    return share >= 1 ? fmt::format("{:.0f}%", share * 100) : fmt::format("{:.3g}%", share * 100);
}

std::string describeDelta(const WeightDelta& delta) {
    std::string count = delta.changedElements == delta.elements && delta.elements > 1
                            ? "all " + countOf(delta.elements, "element")
                            : withCommas(delta.changedElements) + " of " + countOf(delta.elements, "element");
    if (!std::isfinite(delta.largest) || !std::isfinite(delta.relative)) return count + ", with a NaN or Inf";
    if (delta.largest == 0) return count;
    return fmt::format("{}, by up to {:.3g} ({} of the norm)", count, delta.largest, percent(delta.relative));
}

/// A node, with the side that it is on.
struct Site {
    const DiffedModel* side = nullptr;
    NodeId node;

    const Graph& graph() const { return *side->model.graph; }
    std::string source() const { return describeOrigin(graph(), originOf(graph(), node)); }
    std::string scope() const { return printable(graph().provenance.scopePath(originOf(graph(), node).scope)); }

    std::string code() const {
        const SourceLocation location = sourceOf(graph(), node);
        if (!location.text.empty() || !side->sourcesAtHand) return printable(trim(location.text));
        const std::optional<SourceText> text = readSource(location, graph().provenance, side->model.sources);
        return text ? printable(trim(text->excerpt.lines.at(location.line - text->excerpt.firstLine))) : "";
    }

    /// The subgraph or function that holds it, if one does.
    std::string body() const {
        const BlockId block = graph()[node].block;
        if (const NodeId owner = graph()[block].owner) return "inside " + nodeTitle(graph(), owner);
        for (const Function& function : graph().functions) {
            if (function.body == block) return "inside function " + quote(function.name);
        }
        return {};
    }
};

class Outliner {
public:
    Outliner(const DiffReport& report, DiffDetail detail)
        : report_(report), diff_(report.diff), limits_(limitsOf(detail)) {}

    void addSections(DiffOutline& outline) {
        if (!diff_.interface.empty() && limits_.examples > 0) {
            addChanges(diff_.interface, " ");
            outline.sections.push_back({"Inputs, outputs and opsets", std::exchange(lines_, {})});
        }
        const std::size_t shown = std::min(diff_.rewrites.size(), limits_.headings);
        for (std::size_t i = 0; i < shown; ++i) {
            const Rewrite& rewrite = diff_.rewrites[i];
            if (i < limits_.examples) addCopies(rewrite.hunks);
            const std::string copies = rewrite.hunks.size() > 1 ? withCommas(rewrite.hunks.size()) + " x " : "";
            outline.sections.push_back({clipped(copies + printable(rewrite.summary)), std::exchange(lines_, {})});
        }
        if (shown < diff_.rewrites.size()) {
            outline.leftOut = fmt::format("And {} of edit.", countOf(diff_.rewrites.size() - shown, "more kind"));
        }
        if (limits_.examples > 0 && (cut_ || diff_.rewrites.size() > limits_.examples))
            outline.leftOut = joined({outline.leftOut, "`--all` lists everything."}, " ");
    }

    void addUnchecked(DiffOutline& outline) const {
        const std::size_t shown = std::min(diff_.unchecked.size(), limits_.changes);
        for (std::size_t i = 0; i < shown; ++i) {
            const Diagnostic& why = diff_.unchecked[i];
            outline.unchecked.push_back(clipped(printable(joined({why.cause, why.remedy}, "; "))));
        }
        if (shown < diff_.unchecked.size())
            outline.unchecked.push_back(fmt::format("and {} more", withCommas(diff_.unchecked.size() - shown)));
    }

private:
    std::string clipped(std::string text) const {
        if (text.size() <= limits_.bytes) return text;
        std::size_t end = limits_.bytes;
        while ((static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80) --end;  // Not inside a character.
        text.resize(end);
        return text + "...";
    }

    void add(Kind kind, std::string text) { lines_.push_back({kind, clipped(std::move(text))}); }

    /// Calls `show` with the first `most` items, and counts the rest.
    template <class Item, class Show>
    void addSome(const std::vector<Item>& items, std::size_t most, std::string_view noun, const Show& show) {
        const std::size_t shown = items.size() - 1 == most ? items.size() : std::min(items.size(), most);
        for (std::size_t i = 0; i < shown; ++i) show(items[i]);
        if (shown == items.size()) return;
        add(Kind::Aside, "  ... and " + countOf(items.size() - shown, noun));
        cut_ = true;
    }

    void addChanges(const std::vector<Change>& changes, std::string_view indent) {
        addSome(changes, limits_.changes, "more change", [&](const Change& change) {
            const std::string subject =
                std::string(indent) +
                (change.kind == ChangeKind::Opset && &changes == &diff_.interface ? "opset " : "") +
                printable(change.subject);
            if (change.inA != change.inB) {
                if (!change.inA.empty()) add(Kind::Removed, fmt::format("-{}: {}", subject, printable(change.inA)));
                if (!change.inB.empty()) add(Kind::Added, fmt::format("+{}: {}", subject, printable(change.inB)));
                if (!change.delta || (change.kind == ChangeKind::Weight && change.delta->elements == 1)) return;
            }
            const bool weight = change.valueA && (change.delta || change.kind == ChangeKind::Weight);
            const std::string name = weight ? quote(labelOf(*report_.a.model.graph, change.valueA)) : "";
            const std::string what =
                joined({subject, name, change.inA == change.inB ? printable(change.inA) : ""}, " ");
            add(Kind::Changed, fmt::format("!{}: {}", what, change.delta ? describeDelta(*change.delta) : "differs"));
        });
    }

    /// The node that says best where a hunk is: the first with a source line, else with a scope.
    Site siteOf(const Hunk& hunk) const {
        std::vector<Site> sites;
        for (const std::size_t index : hunk.changed) {
            sites.push_back({&report_.b, diff_.changed[index].b});
            sites.push_back({&report_.a, diff_.changed[index].a});
        }
        for (const NodeId node : hunk.added) sites.push_back({&report_.b, node});
        for (const NodeId node : hunk.removed) sites.push_back({&report_.a, node});
        const auto worth = [](const Site& site) {
            const Origin origin = originOf(site.graph(), site.node);
            return (origin.userFrame != 0 ? 4 : 0) + (origin.scope != 0 ? 2 + (origin.inferred ? 0 : 1) : 0);
        };
        return *std::max_element(sites.begin(), sites.end(),
                                 [&](const Site& x, const Site& y) { return worth(x) < worth(y); });
    }

    /// The node of A that feeds a hunk of nothing but added nodes, whose own names may say nothing of where it is.
    Site siteBefore(const Hunk& hunk) const {
        if (!hunk.removed.empty() || !hunk.changed.empty()) return {};
        const Graph& b = *report_.b.model.graph;
        for (const NodeId node : hunk.added) {
            for (const ValueId input : b[node].inputs) {
                const NodeId producer = input ? b[input].producer : NodeId();
                if (!producer || b[producer].inputs.empty()) continue;
                if (const NodeId partner = diff_.match.nodeInA[producer.index()]) return {&report_.a, partner};
            }
        }
        return {};
    }

    void addHunk(const Hunk& hunk) {
        const Site site = siteOf(hunk);
        const std::string source = site.source();
        const std::string place = joined({site.scope(), site.body(), source}, ", ");
        add(Kind::Place, joined({"@@", place.empty() ? "main graph" : place, "@@", site.code()}, " "));
        if (const Site feeder = siteBefore(hunk); feeder.node)
            add(Kind::Context, "  after " + describeNode(feeder.graph(), feeder.node));

        const auto title = [&](const Site& each) {
            const std::string own = each.source();
            return joined({nodeTitle(each.graph(), each.node), own == source ? "" : own}, ", ");
        };
        addSome(hunk.changed, limits_.nodes, "more changed node", [&](std::size_t index) {
            const ChangedNode& pair = diff_.changed[index];
            const Site before{&report_.a, pair.a};
            const Site after{&report_.b, pair.b};
            const std::string name = labelOf(after.graph(), pair.b);
            const std::string now = name == labelOf(before.graph(), pair.a) ? "" : "now " + quote(name);
            const std::string own = after.source().empty() ? before.source() : after.source();
            add(Kind::Context, "  " + joined({nodeTitle(before.graph(), pair.a), now, own == source ? "" : own}, ", "));
            addChanges(pair.changes, "   ");
        });
        addSome(hunk.removed, limits_.nodes, "more removed node",
                [&](NodeId node) { add(Kind::Removed, "- " + title({&report_.a, node})); });
        addSome(hunk.added, limits_.nodes, "more added node",
                [&](NodeId node) { add(Kind::Added, "+ " + title({&report_.b, node})); });
    }

    /// The first copies in full, and of the rest where they come from: source lines if known, else scopes or names.
    void addCopies(const std::vector<Hunk>& hunks) {
        const std::size_t shown = std::min(hunks.size(), limits_.copies);
        for (std::size_t i = 0; i < shown; ++i) addHunk(hunks[i]);
        if (shown == hunks.size()) return;
        std::vector<std::string> places;
        std::map<std::string, std::size_t> counts;
        for (std::size_t i = shown; i < hunks.size(); ++i) {
            const Site site = siteOf(hunks[i]);
            std::string place = site.source();
            if (place.empty()) place = site.scope();
            if (place.empty()) place = quote(labelOf(site.graph(), site.node));
            if (counts[place]++ == 0) places.push_back(place);
        }
        for (std::string& place : places) {
            if (const std::size_t count = counts[place]; count > 1 && places.size() > 1)
                place += fmt::format(" ({})", withCommas(count));
        }
        add(Kind::Aside,
            fmt::format("  ... and {} like it, at {}", withCommas(hunks.size() - shown), listOf(places, 3)));
        cut_ = true;
    }

    const DiffReport& report_;
    const GraphDiff& diff_;
    Limits limits_;
    std::vector<DiffLine> lines_;
    bool cut_ = false;
};

std::string verdictOf(const DiffReport& report) {
    if (report.a.absent != report.b.absent) return report.a.absent ? "The model is new." : "The model was deleted.";
    const std::string ignored = joined(report.ignored, ", ");
    return diffHeadline(report.diff) + (ignored.empty() ? "." : " (ignoring " + ignored + ").");
}

std::string asCount(double value) {
    return withCommas(static_cast<std::uint64_t>(value));
}

std::string asBytes(double value) {
    return formatBytes(static_cast<std::uint64_t>(value));
}

std::string asFlops(double value) {
    for (const char* unit : {"", " k", " M", " G"}) {
        if (value < 999.5) return fmt::format("{:.3g}{}", value, unit);
        value /= 1000;
    }
    return fmt::format("{:.4g} T", value);
}

std::vector<std::vector<std::string>> totalRows(const DiffReport& report) {
    std::vector<std::vector<std::string>> rows;
    using Figure = std::optional<double>;
    const auto add = [&](const char* name, auto member, std::string (*format)(double)) {
        const Figure a = report.a.absent ? Figure() : Figure(report.a.totals.*member);
        const Figure b = report.b.absent ? Figure() : Figure(report.b.totals.*member);
        std::string change;
        if (a && b) {
            const char sign = *b < *a ? '-' : '+';
            const double size = std::abs(*b - *a);
            change = size == 0 ? "same" : sign + format(size);
            if (size > 0 && *a > 0) change += fmt::format(" ({}{})", sign, percent(size / *a));
        }
        const auto cell = [&](const DiffedModel& side, const Figure& figure) {
            return figure ? format(*figure) : side.absent ? "none" : "unknown";
        };
        rows.push_back({name, cell(report.a, a), cell(report.b, b), change});
    };
    add("nodes", &GraphTotals::nodes, asCount);
    add("parameters", &GraphTotals::parameters, asCount);
    add("FLOPs", &GraphTotals::flops, asFlops);
    add("peak memory", &GraphTotals::peakBytes, asBytes);
    return rows;
}

}  // namespace

DiffOutline outlineDiff(const DiffReport& report, DiffDetail detail) {
    DiffOutline outline{.verdict = verdictOf(report)};
    Outliner outliner(report, detail);
    if (detail == DiffDetail::All || !(report.a.absent || report.b.absent)) outliner.addSections(outline);
    outliner.addUnchecked(outline);
    if (!report.diff.same() && detail != DiffDetail::Brief) outline.totals = totalRows(report);
    return outline;
}

}  // namespace opscope
