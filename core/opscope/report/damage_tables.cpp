#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/report/damage_tables.h>
#include <opscope/report/markdown.h>

namespace opscope {
namespace {

constexpr std::size_t kMostRows = 10;

// The headings of the columns that hold the models' own names.
constexpr const char* kOutputHeading = "output";
constexpr const char* kLayerHeading = "layer in B";

std::string percent(const std::optional<double>& share) {
    if (!share) return "-";
    if (std::isinf(*share)) return "inf";
    return *share >= 9.99 ? fmt::format("{:.3g}x", *share) : fmt::format("{:.3g}%", *share * 100);
}

std::string decibels(const Discrepancy& error) {
    if (!error.note().empty()) return "-";
    return error.relative() == 0 ? "exact" : fmt::format("{:.1f} dB", error.sqnrDb());
}

std::string cosineText(const Discrepancy& error) {
    return error.note().empty() ? fmt::format("{:.5f}", error.cosine()) : "-";
}

std::string layerText(const Graph& a, const Graph& b, const DamageLayer& layer) {
    const std::string text = printable(b[layer.b].op + " " + labelOf(b, layer.b));
    const std::string original = printable(a[layer.a].op + " " + labelOf(a, layer.a));
    return text == original ? text : fmt::format("{} (A: {})", text, original);
}

DamageTable outputTable(const Graph& a, const Graph& b, const DamageReport& report) {
    DamageTable table{fmt::format("The outputs {} {} on {}", report.exceeded ? "differ by more than" : "agree within",
                                  percent(report.threshold), countOf(report.samples, "sample")),
                      {{kOutputHeading, "error", "SQNR", "cosine", "largest"}}};
    for (const OutputDifference& output : report.outputs) {
        const Discrepancy& error = output.difference;
        table.rows.push_back({printable(output.a ? labelOf(a, output.a) : labelOf(b, output.b)),
                              percent(error.relative()), decibels(error), cosineText(error),
                              error.note().empty() ? fmt::format("{:.3g}", error.largest()) : printable(error.note())});
    }
    return table;
}

DamageTable layerTable(const Graph& a, const Graph& b, const DamageReport& report) {
    const std::string paired = countOf(report.pairs, "paired layer");
    if (report.damage.empty()) return {fmt::format("Nothing beyond rounding is added in {}", paired), {}};
    DamageTable table{fmt::format("Error is added in {} of {}, worst first", withCommas(report.damage.size()), paired),
                      {{"at outputs", "adds", "SQNR", "cosine", "clipped", "so far", kLayerHeading}}};
    if (report.damage.size() > kMostRows) table.title += fmt::format(" (the first {}; --json has all)", kMostRows);
    for (std::size_t i = 0; i < std::min(report.damage.size(), kMostRows); ++i) {
        const Damage& damage = report.damage[i];
        std::string layer = layerText(a, b, damage.layer);
        const std::string& note = (damage.local ? *damage.local : damage.accumulated).note();
        if (!note.empty()) layer += ": " + printable(note);
        table.rows.push_back({percent(damage.atOutputs), percent(damage.added),
                              damage.local ? decibels(*damage.local) : "-",
                              damage.local ? cosineText(*damage.local) : "-", percent(damage.clipped),
                              percent(damage.accumulated.relative()), std::move(layer)});
    }
    return table;
}

DamageTable timeTable(const Graph& a, const Graph& b, const DamageTimes& times) {
    DamageTable table{
        fmt::format("Kernels take {:.3f} ms in A and {:.3f} ms in B; the biggest changes", times.msA, times.msB),
        {{"change", "ms in A", "ms in B", kLayerHeading}}};
    for (std::size_t i = 0; i < std::min(times.layers.size(), kMostRows); ++i) {
        const LayerTime& time = times.layers[i];
        table.rows.push_back({fmt::format("{:+.3f}", time.msB - time.msA), fmt::format("{:.3f}", time.msA),
                              fmt::format("{:.3f}", time.msB), layerText(a, b, time.layer)});
    }
    return table;
}

/// With `headings`, the cells under those of names are set as code.
std::string markdownRow(const std::vector<std::string>& cells, const std::vector<std::string>& headings = {}) {
    std::string row = "|";
    for (std::size_t i = 0; i < cells.size(); ++i) {
        const bool name = i < headings.size() && (headings[i] == kOutputHeading || headings[i] == kLayerHeading);
        const bool markup = cells[i].find_first_of("\\`*_[]<>&~$@#!") != std::string::npos;  // As a note may hold.
        row += ' ';
        for (const char c : name || markup ? markdown::codeSpan(cells[i]) : cells[i]) {
            if (c == '|') row += '\\';  // It would end the cell, even in code.
            row += c;
        }
        row += " |";
    }
    return row + "\n";
}

}  // namespace

std::vector<DamageTable> damageTables(const Graph& a, const Graph& b, const DamageReport& damage) {
    std::vector<DamageTable> tables{outputTable(a, b, damage), layerTable(a, b, damage)};
    if (damage.times) tables.push_back(timeTable(a, b, *damage.times));
    return tables;
}

std::string damageMarkdown(const Graph& a, const Graph& b, const DamageReport& damage) {
    std::string text;
    for (const DamageTable& table : damageTables(a, b, damage)) {
        text += fmt::format("\n**{}**\n\n", table.title);
        if (table.rows.empty()) continue;
        const std::vector<std::string>& headings = table.rows.front();
        text += markdownRow(headings) + markdownRow(std::vector<std::string>(headings.size(), "---"));
        for (std::size_t i = 1; i < table.rows.size(); ++i) text += markdownRow(table.rows[i], headings);
    }
    for (const std::string& note : damage.notes) text += fmt::format("\nNote: {}.\n", note);
    return text;
}

}  // namespace opscope
