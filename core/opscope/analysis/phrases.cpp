#include <opscope/analysis/diff/diff.h>
#include <opscope/analysis/phrases.h>
#include <opscope/base/text.h>
#include <opscope/ir/bodies.h>
#include <opscope/ir/describe.h>

namespace opscope {

std::string fileAndLine(const SourceLocation& location) {
    if (!location.isValid()) return {};
    // The model may have been exported on Windows.
    return location.file.substr(location.file.find_last_of("/\\") + 1) + ':' + std::to_string(location.line);
}

std::string instanceSuffix(const Graph& graph, const Instance& instance, std::string_view lead) {
    std::string text;
    for (const InstanceStep& step : instance) {
        if (graph.calledFunction(graph[step.node]) != nullptr) {
            text.append(lead).append("in ").append(labelOf(graph, step.node));
        } else if (iterates(graph, graph[step.node])) {
            text.append(lead).append("iteration ").append(std::to_string(step.iteration));
        }
    }
    return text;
}

std::string diffHeadline(const GraphDiff& diff) {
    if (diff.same()) return diff.unchecked.empty() ? "No differences" : "No differences in what could be compared";
    std::string text;
    const auto addNodes = [&](std::size_t count, const char* verb) {
        if (count > 0) text += (text.empty() ? countOf(count, "node") : ", " + withCommas(count)) + verb;
    };
    addNodes(diff.removed.size(), " removed");
    addNodes(diff.added.size(), " added");
    addNodes(diff.changed.size(), " changed");
    if (diff.interface.empty()) return text;
    return text + (text.empty() ? "" : ", ") + countOf(diff.interface.size(), "change") +
           " to inputs, outputs or opsets";
}

std::string describeInterfaceChange(const Change& change) {
    const std::string subject = (change.kind == ChangeKind::Opset ? "opset " : "") + change.subject;
    if (change.inA.empty() && change.inB.empty()) return subject + " changed";
    if (change.inA.empty()) return subject + " added: " + change.inB;
    if (change.inB.empty()) return subject + " removed: " + change.inA;
    return subject + ": " + change.inA + " → " + change.inB;
}

}  // namespace opscope
