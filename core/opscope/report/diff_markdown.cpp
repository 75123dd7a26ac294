#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/report/damage_json.h>
#include <opscope/report/diff_markdown.h>

namespace opscope {
namespace {

/// At least `least` backticks, and more than any run of them in `text`, which therefore cannot close it.
std::string fenceFor(std::string_view text, std::size_t least) {
    std::size_t run = 0;
    for (const char c : text) {
        run = c == '`' ? run + 1 : 0;
        least = std::max(least, run + 1);
    }
    std::string fence(least, '`');
    return fence;
}

/// Backslashes would not do: GitHub finds mentions and issue numbers after it has removed them.
std::string codeSpan(std::string_view text) {
    const std::string fence = fenceFor(text, 1);
    return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 || text.empty() ? " " : "", text);
}

}  // namespace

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
