#include "memory_text.h"

#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

#include "run_text.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr std::size_t kSparkWidth = 60;

std::string alignedRight(const std::string& text) {
    return fmt::format("{:>10}", text);
}

double percent(std::uint64_t part, std::uint64_t whole) {
    return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

/// Each column shows the largest of its steps, so that the peak is never lost.
std::string sparkline(const Lifetimes& lifetimes) {
    constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const std::vector<std::uint64_t>& live = lifetimes.liveBytes;
    std::vector<std::uint64_t> columns(std::min(live.size(), kSparkWidth));
    for (std::size_t step = 0; step < live.size(); ++step) {
        std::uint64_t& column = columns[step * columns.size() / live.size()];
        column = std::max(column, live[step]);
    }
    std::string line;
    for (const std::uint64_t bytes : columns)
        line += kBars.at(static_cast<std::size_t>(percent(bytes, lifetimes.peakBytes) / 100 * 7));
    return line;
}

class MemoryPrinter {
public:
    MemoryPrinter(const Model& model, const MemoryReport& report, std::size_t top)
        : model_(model), graph_(*model.graph), report_(report), lifetimes_(report.lifetimes), top_(top) {}

    void printTotals() const {
        Rows rows{{"peak", styled(Style::Bold, total(lifetimes_.peakBytes)) + " live"}};
        if (!lifetimes_.steps.empty()) {
            const NodeId node = lifetimes_.steps[lifetimes_.peakStep];
            rows[0][1] += fmt::format(" at step {}, {}", lifetimes_.peakStep, nodeTitle(graph_, node));
            addOriginRows(rows, model_, node);
        }
        const Arena& arena = report_.arena;
        const std::string gap =
            arena.bytes <= arena.lowerBound
                ? "equal to the lower bound"
                : fmt::format("{:.2f}% above the lower bound of {}",
                              percent(arena.bytes - arena.lowerBound, arena.lowerBound), formatBytes(arena.lowerBound));
        rows.push_back({"arena", fmt::format("{}, {} (aligned to {}{})", styled(Style::Bold, total(arena.bytes)), gap,
                                             formatBytes(report_.alignment), report_.aliasing ? "" : ", no aliasing")});
        if (report_.budget) rows.push_back({"budget", describeBudget(*report_.budget)});
        rows.push_back({"apart", fmt::format("{} of weights, {} of constants", formatBytes(lifetimes_.weightBytes),
                                             formatBytes(lifetimes_.constantBytes))});
        if (lifetimes_.steps.size() > 1)
            rows.push_back({"live", sparkline(lifetimes_) + "  " + countOf(lifetimes_.steps.size(), "step")});
        if (lifetimes_.unknownSizes > 0) {
            rows.push_back(
                {styled(Style::Doubtful, "unknown"), "counted as empty: " + nameUnknownSizes(graph_, lifetimes_)});
        }
        const auto traced = std::count_if(lifetimes_.tensors.begin(), lifetimes_.tensors.end(),
                                          [](const Lifetime& tensor) { return tensor.sizeFromTrace; });
        if (traced > 0) rows.push_back({"from the run", countOf(traced, "size") + " that only data settles"});
        printTable(rows, "");
    }

    void printMeasured(const MeasuredMemory& measured) const {
        const auto peak = [&](AllocationKind kind) {
            return alignedRight(formatBytes(measured.peaks.at(static_cast<std::size_t>(kind))));
        };
        const std::string planned = alignedRight(formatBytes(lifetimes_.peakBytes));
        printHeading("Measured" + (model_.trace->run ? " on " + describeBackend(*model_.trace->run) : ""));
        printTable({{"", styled(Style::Dim, alignedRight("planned")), styled(Style::Dim, alignedRight("measured"))},
                    {"values", planned, peak(AllocationKind::Value)},
                    {"reorders", alignedRight("-"), peak(AllocationKind::Reorder)},
                    {"scratch", alignedRight("-"), peak(AllocationKind::Scratch)},
                    {"at once", planned, alignedRight(formatBytes(measured.peakBytes))},
                    {"weights", alignedRight(formatBytes(lifetimes_.weightBytes)), peak(AllocationKind::Weight)}});
        if (measured.partial) printLine("  The backend does not report its own memory, so it used at least this.");
    }

    void printPeak() const {
        if (lifetimes_.steps.empty() || lifetimes_.peakBytes == 0) return;
        const std::vector<std::size_t> live = liveAt(lifetimes_, lifetimes_.peakStep);
        Rows rows{dimmed({alignedRight("size"), "tensor", "type", "birth", "last use", "source"})};
        std::uint64_t rest = 0;
        for (const std::size_t index : live) {
            const Buffer& buffer = lifetimes_.buffers[index];
            if (rows.size() > top_) {
                rest += buffer.bytes;
            } else if (const auto tensor = occupantAt(lifetimes_, index, lifetimes_.peakStep)) {
                rows.push_back(tensorRow(lifetimes_.tensors[*tensor]));
                if (buffer.bytes > 0) rows.back()[0] = alignedRight(formatBytes(buffer.bytes));
            } else {
                const NodeId node = lifetimes_.steps[buffer.first];
                rows.push_back({alignedRight(formatBytes(buffer.bytes)),
                                "(inside " + printable(labelOf(graph_, node)) + ")", "", std::to_string(buffer.first),
                                std::to_string(buffer.last), lineOf(originOf(graph_, node))});
            }
        }
        addRest(rows, live.size(), rest);
        printHeading("Live at the peak");
        printTable(rows);
        printShares("By scope", MemoryGrouping::Scope);
        printShares("By source line", MemoryGrouping::SourceLine);
    }

    void printTensors() const {
        constexpr std::array kSharing{"", "view", "in place"};
        Rows rows{dimmed({alignedRight("size"), "tensor", "type", "birth", "last use", alignedRight("offset"),
                          "sharing", "source"})};
        for (const Lifetime& tensor : lifetimes_.tensors) {
            std::vector<std::string>& row = rows.emplace_back(tensorRow(tensor));
            const std::string offset = tensor.bytes ? std::to_string(report_.arena.offsets[tensor.buffer]) : "?";
            row.insert(row.end() - 1, {alignedRight(offset), kSharing.at(static_cast<std::size_t>(tensor.sharing))});
        }
        printHeading("Every tensor");
        printTable(rows);
    }

private:
    static void printHeading(const std::string& text) { printLine("\n" + styled(Style::Bold, text)); }

    static std::vector<std::string> dimmed(std::vector<std::string> row) {
        for (std::string& cell : row) cell = styled(Style::Dim, cell);
        return row;
    }

    std::string total(std::uint64_t bytes) const {
        return (lifetimes_.unknownSizes > 0 ? "at least " : "") + formatBytes(bytes);
    }

    std::string describeBudget(std::uint64_t limit) const {
        const std::uint64_t bytes = report_.arena.bytes;
        const BudgetVerdict verdict = report_.judge(limit);
        if (verdict == BudgetVerdict::Exceeded) {
            return fmt::format("{}: the arena is {} over {}", styled(Style::Bad, "exceeded"), total(bytes - limit),
                               formatBytes(limit));
        }
        if (verdict == BudgetVerdict::Undecided)
            return styled(Style::Doubtful, "undecided") + ": the known sizes fit in " + formatBytes(limit);
        return fmt::format("{}: the arena leaves {} of {}", styled(Style::Good, "met"), formatBytes(limit - bytes),
                           formatBytes(limit));
    }

    std::string lineOf(const Origin& origin) const {
        const SourceLocation location = graph_.provenance.location(origin.userFrame);
        if (!location.isValid()) return "";
        return fmt::format("{}:{}{}", printable(location.file), location.line, origin.inferred ? " (inferred)" : "");
    }

    std::vector<std::string> tensorRow(const Lifetime& tensor) const {
        return {alignedRight(tensor.bytes ? formatBytes(*tensor.bytes) : "unknown"),
                printable(labelOf(graph_, tensor.value)),
                printable(toString(report_.types[tensor.value])),
                std::to_string(tensor.birth),
                std::to_string(tensor.lastUse),
                graph_[tensor.value].producer ? lineOf(originOf(graph_, tensor.value)) : "(input)"};
    }

    void addRest(Rows& rows, std::size_t count, std::uint64_t bytes) const {
        if (count > top_)
            rows.push_back({alignedRight(formatBytes(bytes)), fmt::format("in {} more", withCommas(count - top_))});
    }

    /// Left out where the model records none.
    void printShares(const char* heading, MemoryGrouping grouping) const {
        const bool byLine = grouping == MemoryGrouping::SourceLine;
        Rows rows;
        std::uint64_t rest = 0;
        bool recorded = false;
        const std::vector<MemoryShare> shares = sharesAt(graph_, lifetimes_, lifetimes_.peakStep, grouping);
        for (const MemoryShare& share : shares) {
            const SourceLocation line = share.node && byLine ? sourceOf(graph_, share.node) : SourceLocation();
            recorded = recorded || line.isValid() || (!byLine && share.node && originOf(graph_, share.node).scope != 0);
            if (rows.size() == top_) {
                rest += share.bytes;
                continue;
            }
            rows.push_back(
                {alignedRight(formatBytes(share.bytes)),
                 fmt::format("{:3.0f}%  {}", percent(share.bytes, lifetimes_.peakBytes), printable(share.label)),
                 line.isValid() ? codeOf(model_, line) : ""});
        }
        if (!recorded) return;
        addRest(rows, shares.size(), rest);
        printHeading(heading);
        printTable(rows);
    }

    const Model& model_;
    const Graph& graph_;
    const MemoryReport& report_;
    const Lifetimes& lifetimes_;
    std::size_t top_;
};

}  // namespace

void printMemory(const Model& model, const MemoryReport& report, std::size_t top, bool all) {
    const MemoryPrinter printer(model, report, top);
    printer.printTotals();
    if (report.measured) printer.printMeasured(*report.measured);
    printer.printPeak();
    if (all) printer.printTensors();
}

std::string nameUnknownSizes(const Graph& graph, const Lifetimes& lifetimes) {
    std::vector<std::string> names;
    for (const Lifetime& tensor : lifetimes.tensors) {
        if (!tensor.bytes) names.push_back("'" + labelOf(graph, tensor.value) + "'");
    }
    return names.empty() ? "tensors inside a subgraph or function" : listOf(names, 4);
}

}  // namespace opscope::cli
