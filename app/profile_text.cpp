#include "profile_text.h"

#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/spelling.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

#include "terminal.h"

namespace opscope::cli {
namespace {

constexpr std::size_t kNumberColumns = 5;

/// Something per nanosecond is as many billions per second.
std::string rateText(const std::optional<double>& amount, double timeNs) {
    if (!amount || timeNs <= 0) return "?";
    const double rate = *amount / timeNs;
    return rate == 0 ? "-" : fmt::format("{:.{}f}", rate, rate < 10 ? 2 : 1);
}

std::string sourceText(const Graph& graph, NodeId node) {
    const SourceLocation line = node ? sourceOf(graph, node) : SourceLocation();
    if (!line.isValid()) return {};
    return fmt::format("{}:{}{}", printable(line.file), line.line, originOf(graph, node).inferred ? " (inferred)" : "");
}

void alignNumbers(std::vector<std::vector<std::string>>& rows) {
    for (std::size_t column = 0; column < kNumberColumns; ++column) {
        std::size_t width = 0;
        for (const auto& row : rows) width = std::max(width, row[column].size());
        for (auto& row : rows) row[column].insert(0, width - row[column].size(), ' ');
    }
}

}  // namespace

ProfileGrouping parseGrouping(std::string_view word) {
    using enum ProfileGrouping;
    for (const ProfileGrouping grouping : {Node, Op, Scope, SourceLine}) {
        if (word == toString(grouping)) return grouping;
    }
    fail(fmt::format("--by {} is not a way to group the profile", quote(word)),
         suggestSpelling(word, {"node", "op", "scope", "line"}, "use node, op, scope or line"));
}

void printProfile(const Graph& graph, const Profile& profile, ProfileGrouping grouping, std::size_t top) {
    if (profile.rows.empty()) return printLine("No kernel was timed.");
    const double totalNs = std::max(profile.kernelNs + profile.betweenNs, 1.0);
    const bool byNode = grouping == ProfileGrouping::Node;
    std::vector<std::vector<std::string>> rows{{"ms", "share", "calls", "GFLOP/s", "GB/s"}};
    rows[0].emplace_back(toString(grouping));
    if (byNode) rows[0].emplace_back("kernel");
    const auto addRow = [&](double timeNs, std::initializer_list<std::string> cells) {
        rows.push_back({fmt::format("{:.3f}", timeNs / 1e6), fmt::format("{:.1f}%", 100 * timeNs / totalNs)});
        rows.back().insert(rows.back().end(), cells);
    };

    const std::size_t shown = std::min(top, profile.rows.size());
    ProfileRow rest;
    bool anySource = false;
    for (std::size_t index = 0; index < profile.rows.size(); ++index) {
        const ProfileRow& row = profile.rows[index];
        if (index >= shown) {
            rest.timeNs += row.timeNs;
            rest.calls += row.calls;
            continue;
        }
        addRow(row.timeNs, {withCommas(row.calls), rateText(row.flops, row.timeNs), rateText(row.bytes, row.timeNs),
                            printable(row.label)});
        if (byNode) {
            const std::size_t fused = std::max<std::size_t>(row.nodes.size(), 1) - 1;
            rows.back().push_back(printable(row.kernel) + (fused > 0 ? " (+" + countOf(fused, "node") + ")" : ""));
        }
        if (grouping == ProfileGrouping::SourceLine) continue;
        rows.back().push_back(sourceText(graph, row.node));
        anySource = anySource || !rows.back().back().empty();
    }
    if (anySource) rows[0].emplace_back(byNode ? "source" : "source of the slowest");
    if (shown < profile.rows.size())
        addRow(rest.timeNs, {withCommas(rest.calls), "", "", withCommas(profile.rows.size() - shown) + " more"});
    addRow(profile.betweenNs, {"", "", "", "between kernels"});
    alignNumbers(rows);
    printLine();
    printTable(rows);
}

}  // namespace opscope::cli
