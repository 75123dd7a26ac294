#include "conv_text.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <opscope/analysis/duration_text.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

#include "terminal.h"

namespace opscope::cli {
namespace {

using Row = std::vector<std::string>;

constexpr std::size_t kPlansShown = 5;

std::string timeCell(std::optional<double> ns) {
    return ns ? durationText(*ns) : "";
}

std::string shareText(double share) {
    if (share > 0 && share < 0.001) return "<0.1%";
    return share > 0.999 && share < 1 - 1e-9 ? ">99.9%" : fmt::format("{:.3g}%", 100 * share);
}

std::string shapeText(const Shape& shape) {
    std::string text;
    for (const std::int64_t size : shape) text += (text.empty() ? "" : "x") + std::to_string(size);
    return text;
}

std::string titleOf(const conv::ConvStep& step) {
    return step.dim ? fmt::format("{} {}", step.name(), *step.dim) : step.name();
}

/// The first row is the heading. A column with nothing under it is left out.
void printColumns(std::vector<Row> rows) {
    for (std::size_t column = rows.front().size(); column-- > 0;) {
        const auto filled = [&](const Row& row) { return column < row.size() && !row[column].empty(); };
        if (std::any_of(rows.begin() + 1, rows.end(), filled)) continue;
        for (Row& row : rows) {
            if (column < row.size()) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
        }
    }
    for (std::string& heading : rows.front()) heading = styled(Style::Dim, heading);
    printTable(rows);
}

void printHeading(std::string_view title, std::string_view remark = {}) {
    printLine();
    printLine(styled(Style::Bold, title) + std::string(remark));
}

std::string verdictText(const ConvReport& report) {
    for (const StepReport& step : report.steps) {
        if (step.verified == false)
            return styled(Style::Bad, "FAILED") + ": after " + titleOf(step.step) +
                   " the result is not the direct convolution's";
    }
    if (!allVerified(report)) {
        const auto checked = std::count_if(report.steps.begin(), report.steps.end(),
                                           [](const StepReport& step) { return step.verified.has_value(); });
        return styled(Style::Doubtful, "no") +
               fmt::format(": {} of {} steps were checked", checked, report.steps.size());
    }
    return styled(Style::Good, report.verifiedOn ? "on a smaller layer" : "yes") +
           ": after each step the result equals the direct convolution";
}

void printSummary(const Graph* graph, const ConvReport& report) {
    constexpr std::array kOrigins{"the planner's choice", "as given", "as the trace ran it"};
    const conv::ConvParams& params = report.params;
    const auto laidOut = [](const Shape& shape, std::string_view axes) {
        return shapeText(shape) + styled(Style::Dim, fmt::format(" ({})", axes));
    };
    if (graph != nullptr) printLine(styled(Style::Bold, describeNode(*graph, report.node)));
    std::vector<Row> rows{{"convolution", fmt::format("{}, in {}", toString(params), toString(params.inputType))},
                          {"activations", laidOut(params.activationShape(), "groups, batch, field, channels")},
                          {"weights", laidOut(params.weightShape(), "groups, kernel, output channels, input channels")},
                          {"output", laidOut(params.outputShape(), "groups, batch, field, channels")},
                          {"plan", fmt::format("{} ({})", toString(report.chosen.plan),
                                               kOrigins.at(static_cast<std::size_t>(report.origin)))}};
    if (report.chosen.plan != conv::ConvPlan())
        rows.push_back({"", styled(Style::Dim, conv::toJson(report.chosen.plan))});
    if (measuredNs(report)) rows.push_back({"measured", timeCell(measuredNs(report))});
    rows.push_back({"verified", verdictText(report)});
    for (const std::string& note : report.notes) rows.push_back({"note", printable(note)});
    printTable(rows, graph != nullptr ? "  " : "");
}

void printPlans(const ConvReport& report, bool all) {
    std::vector<Row> rows{{"  plan", "total", "copying", "multiplying", "copied", "useful"}};
    bool chosenShown = false;
    const auto add = [&](const conv::PlanCost& cost) {
        const bool chosen = cost.plan == report.chosen.plan;
        chosenShown = chosenShown || chosen;
        rows.push_back({(chosen ? "* " : "  ") + toString(cost.plan), timeCell(cost.totalNs()), timeCell(cost.copyNs),
                        timeCell(cost.multiplyNs), formatBytes(cost.bytesCopied), shareText(cost.usefulShare)});
    };
    const std::size_t shown = all ? report.weighed.size() : std::min(report.weighed.size(), kPlansShown);
    for (std::size_t i = 0; i < shown; ++i) add(report.weighed[i]);
    if (!chosenShown) add(report.chosen);
    std::string remark = ", with estimates for one core";
    if (shown < report.weighed.size())
        remark += fmt::format(" (the cheapest {} of {}; --all lists them)", shown, report.weighed.size());
    printHeading("Plans weighed", remark);
    printColumns(std::move(rows));
}

Row stepRow(std::size_t number, const StepReport& report) {
    const conv::ConvStep& step = report.step;
    Row row{std::to_string(number), titleOf(step)};
    if (step.activations && step.weights) {
        row.insert(row.end(), {shapeText(step.activations->after), shapeText(step.weights->after), ""});
    } else {
        row.insert(row.end(), {"", "", shapeText(step.output ? step.output->after : step.after.outputShape())});
    }
    const bool computes = step.kind == conv::StepKind::Convolve || step.kind == conv::StepKind::Zero;
    const std::string data = step.isView() ? "view" : "copy " + formatBytes(step.bytesCopied());
    std::string verdict = styled(Style::Doubtful, "not checked");
    if (report.verified) verdict = *report.verified ? styled(Style::Good, "yes") : styled(Style::Bad, "FAILED");
    row.insert(row.end(),
               {computes ? "" : data, step.undo ? "" : shareText(step.usefulShare), timeCell(report.timeNs), verdict});
    return row;
}

void printSteps(const ConvReport& report) {
    std::vector<Row> rows{{"", "step", "activations", "weights", "output", "data", "useful", "measured", "verified"}};
    std::vector<Row> sentences;
    for (const StepReport& step : report.steps) {
        sentences.push_back({std::to_string(rows.size()), step.step.explanation()});
        rows.push_back(stepRow(rows.size(), step));
    }
    printHeading("Steps", ", with the shapes after each");
    printColumns(std::move(rows));
    printLine();
    printTable(sentences);
}

}  // namespace

void printConv(const Graph* graph, const ConvReport& report, bool allPlans) {
    printSummary(graph, report);
    printPlans(report, allPlans);
    printSteps(report);
}

void printConvList(const Graph& graph, const std::vector<ListedConv>& listed, const std::string& modelPath) {
    if (listed.empty()) {
        printLine("The model has no convolution.");
        return;
    }
    std::vector<Row> rows{{"id", "node", "convolution", "plan", "estimate", "measured"}};
    for (const ListedConv& entry : listed) {
        Row row{fmt::format("#{}", entry.node.index()), printable(graph[entry.node].name)};
        if (entry.report) {
            row.insert(row.end(), {toString(entry.report->params), toString(entry.report->chosen.plan),
                                   timeCell(entry.report->chosen.totalNs()), timeCell(measuredNs(*entry.report))});
        } else {
            row.push_back(styled(Style::Doubtful, printable(entry.failure.cause)));
        }
        rows.push_back(std::move(row));
    }
    printLine(styled(Style::Bold, countOf(listed.size(), "convolution")));
    printColumns(std::move(rows));
    printLine(fmt::format("For the steps of one: opscope conv {} --node '#{}'", printable(shellWord(modelPath)),
                          listed.front().node.index()));
}

}  // namespace opscope::cli
