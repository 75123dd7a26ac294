#include "diff_text.h"

#include <opscope/base/text.h>

#include "terminal.h"

namespace opscope::cli {
namespace {

std::string coloured(const DiffLine& line) {
    switch (line.kind) {
    case DiffLine::Kind::Place:
        return styled(Style::Place, line.text);
    case DiffLine::Kind::Removed:
        return styled(Style::Removed, line.text);
    case DiffLine::Kind::Added:
        return styled(Style::Added, line.text);
    case DiffLine::Kind::Changed:
        return styled(Style::Changed, line.text);
    case DiffLine::Kind::Aside:
        return styled(Style::Dim, line.text);
    default:
        return line.text;
    }
}

}  // namespace

void printDiffHeader(const std::string& labelA, const std::string& labelB) {
    printLine(styled(Style::Bold, "--- " + printable(labelA)));
    printLine(styled(Style::Bold, "+++ " + printable(labelB)));
}

void printDiff(const DiffReport& report, DiffDetail detail) {
    const DiffOutline outline = outlineDiff(report, detail);
    printDiffHeader(report.a.label, report.b.label);
    printLine(outline.verdict);
    for (const std::string& why : outline.unchecked) printLine(styled(Style::Doubtful, "Not compared: ") + why);

    const bool brief = detail == DiffDetail::Brief;
    bool gap = !brief;  // Headings with nothing under them stand together.
    for (const DiffSection& section : outline.sections) {
        if (gap) printLine();
        printLine(brief ? "  " + section.heading : styled(Style::Bold, section.heading));
        for (const DiffLine& line : section.lines) printLine(coloured(line));
        gap = !section.lines.empty();
    }

    if (!outline.totals.empty()) {
        std::vector<std::vector<std::string>> rows;
        rows.reserve(outline.totals.size());
        for (const std::vector<std::string>& row : outline.totals)
            rows.push_back({row[0], row[1], "->", row[2], row[3]});
        if (!outline.leftOut.empty()) printLine((gap ? "\n" : "") + styled(Style::Dim, outline.leftOut));
        printLine();
        printTable(rows);
    } else if (!outline.leftOut.empty()) {
        printLine("  " + outline.leftOut);
    }
}

}  // namespace opscope::cli
