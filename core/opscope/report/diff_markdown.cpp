#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/report/damage_tables.h>
#include <opscope/report/diff_markdown.h>
#include <opscope/report/markdown.h>

namespace opscope {

using markdown::codeSpan;
using markdown::fenceFor;

std::string diffMarkdown(const DiffReport& report, DiffDetail detail) {
    const DiffOutline outline = outlineDiff(report, detail);
    std::string text = fmt::format("### {} → {}\n\n**{}**\n", codeSpan(printable(report.a.label)),
                                   codeSpan(printable(report.b.label)), outline.verdict);
    if (!outline.unchecked.empty()) text += "\nNot compared:\n\n";
    for (const std::string& why : outline.unchecked) text += "- " + codeSpan(why) + "\n";
    if (!outline.totals.empty()) text += "\n| | Before | After | Change |\n|---|--:|--:|--:|\n";
    for (const std::vector<std::string>& row : outline.totals)
        text += fmt::format("| {} | {} | {} | {} |\n", row[0], row[1], row[2], row[3]);
    for (const DiffSection& section : outline.sections) {
        text += "\n" + codeSpan(section.heading) + "\n";
        std::string lines;
        for (const DiffLine& line : section.lines) lines += line.text + "\n";
        if (!lines.empty()) text += fmt::format("\n{0}diff\n{1}{0}\n", fenceFor(lines, 3), lines);
    }
    if (!outline.leftOut.empty()) text += "\n" + outline.leftOut + "\n";
    if (report.damage) text += "\n" + damageMarkdown(*report.a.model.graph, *report.b.model.graph, *report.damage);
    return text;
}

}  // namespace opscope
