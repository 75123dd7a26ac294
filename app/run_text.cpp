#include "run_text.h"

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/runtime/backends.h>

#include "terminal.h"

namespace opscope::cli {

std::string describeCounts(const OpCounts& counts, std::size_t most) {
    std::string text;
    for (std::size_t i = 0; i < std::min(counts.size(), most); ++i) {
        text += fmt::format("{}{} {}", i > 0 ? ", " : "", withCommas(counts[i].second), printable(counts[i].first));
    }
    return counts.size() > most ? text + " and " + countOf(counts.size() - most, "more kind") : text;
}

std::string describeBackend(const RunInfo& run) {
    const std::string version =
        run.backend == kReferenceBackend || run.backendVersion.empty() ? "" : " " + run.backendVersion;
    if (run.threads == 0) return printable(run.backend + version);  // It never started.
    return fmt::format("{} ({})", printable(run.backend + version),
                       countOf(static_cast<std::uint64_t>(run.threads), "thread"));
}

void printFallbacks(const Trace& trace) {
    const RunInfo& run = trace.run.value();
    if (run.backend == kReferenceBackend) return;
    if (!run.fallbackNodes.empty()) {
        printLine(fmt::format("{} ran on the reference instead: {}.", countOf(run.fallbackNodes.size(), "node"),
                              describeCounts(countOps(*trace.graph, run.fallbackNodes))));
    }
    if (!run.foldedNodes.empty()) {
        printLine(
            fmt::format("{} computed once on the reference, being constant: {}.",
                        countOf(run.foldedNodes.size(), "node") + (run.foldedNodes.size() == 1 ? " was" : " were"),
                        describeCounts(countOps(*trace.graph, run.foldedNodes), 4)));
    }
}

std::string codeOf(const Model& model, const SourceLocation& location) {
    const std::optional<SourceText> source = readSource(location, model.graph->provenance, model.sources);
    return source ? printable(trim(source->excerpt.lines.at(location.line - source->excerpt.firstLine))) : "";
}

void addOriginRows(std::vector<std::vector<std::string>>& rows, const Model& model, NodeId node) {
    const Graph& graph = *model.graph;
    const Origin origin = originOf(graph, node);
    const std::string line = describeOrigin(graph, origin);
    rows.push_back({"source", line.empty() ? "not recorded in this model" : line});
    if (const std::string code = codeOf(model, sourceOf(graph, node)); !code.empty())
        rows.push_back({"", styled(Style::Bold, code)});
    if (origin.scope != 0) {
        rows.push_back(
            {"scope", printable(graph.provenance.scopePath(origin.scope)) + (origin.inferred ? " (inferred)" : "")});
    }
}

}  // namespace opscope::cli
