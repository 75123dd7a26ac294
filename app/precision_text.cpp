#include "precision_text.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/eval/narrowing.h>
#include <opscope/ir/describe.h>

#include "terminal.h"

namespace opscope::cli {
namespace {

constexpr std::size_t kMostRows = 10;

using Rows = std::vector<std::vector<std::string>>;

std::vector<std::string> rowOf(std::string title, const RoundingLoss& loss, double limit, std::string source) {
    const double share = 100 * std::abs(loss.extreme) / limit;
    return {std::move(title),
            fmt::format("{:.5g}", loss.extreme),
            share < 0.1 ? "<0.1%" : fmt::format(share < 1e6 ? fmt::runtime("{:.1f}%") : fmt::runtime("{:.1e}%"), share),
            loss.overflows > 0 ? styled(Style::Bad, countOf(loss.overflows, "overflow"))
                               : fmt::format("{:.1e}", loss.error),
            loss.underflows > 0 ? withCommas(loss.underflows) + " of " + withCommas(loss.elements) : "-",
            std::move(source)};
}

void printRanked(const char* heading, Rows rows) {
    if (rows.empty()) return;
    const std::size_t count = rows.size();
    rows.resize(std::min(count, kMostRows));
    rows.insert(rows.begin(), {heading, "largest", "of limit", "error added", "become zero", "source"});
    printLine("");
    printTable(rows);
    if (count > kMostRows) printLine(fmt::format("and {} more, which --json lists", withCommas(count - kMostRows)));
}

}  // namespace

void printPrecisionRisk(const PrecisionRisk& risk) {
    const Graph& graph = *risk.trace.graph;
    const double limit = highestValue(storageOf(risk.precision));
    printLine("");
    printLine("Error against float32, as a share of the largest magnitude:");
    Rows outputs;
    for (const OutputError& output : risk.outputs) {
        outputs.push_back({printable(labelOf(graph, output.value)),
                           std::isfinite(output.error) ? fmt::format("{:.1e}", output.error) : "not finite"});
    }
    printTable(outputs);

    Rows weights;
    for (const UnfitOperand& weight : risk.weights) {
        weights.push_back(rowOf(printable(labelOf(graph, weight.value)), weight.loss, limit,
                                describeOrigin(graph, originOf(graph, weight.reader))));
    }
    printRanked("does not fit", std::move(weights));
    Rows nodes;
    for (const NodeRisk& row : risk.nodes)
        nodes.push_back(
            rowOf(nodeTitle(graph, row.node), row.loss, limit, describeOrigin(graph, originOf(graph, row.node))));
    printRanked("node", std::move(nodes));

    const auto nearest = std::max_element(risk.nodes.begin(), risk.nodes.end(), [](const auto& a, const auto& b) {
        return std::abs(a.loss.extreme) < std::abs(b.loss.extreme);
    });
    if (nearest == risk.nodes.end()) return printLine("No node's result changes in this precision.");
    printLine(fmt::format("The largest rounded result is {:.5g}, against a limit of {:.5g}, in {}.",
                          nearest->loss.extreme, limit, describeNode(graph, nearest->node)));
}

}  // namespace opscope::cli
