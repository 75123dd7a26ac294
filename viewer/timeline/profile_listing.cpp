#include "timeline/profile_listing.h"

#include <algorithm>
#include <cmath>

#include <QStringList>

#include <opscope/analysis/duration_text.h>
#include <opscope/analysis/phrases.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

#include "shell/document.h"
#include "shell/theme.h"
#include "timeline/pass_view.h"

namespace opscope::viewer {
namespace {

QString rateText(double rate) {
    QString prefix;
    for (const char* larger : {"k", "M", "G", "T"}) {
        if (rate < 999.5) break;
        rate /= 1000;
        prefix = u' ' + QString::fromLatin1(larger);
    }
    return QString::number(rate, 'f', rate > 0 && rate < 99.95 ? 1 : 0) + prefix;
}

}  // namespace

ProfileListing::ProfileListing(std::shared_ptr<const Document> document, ProfileGrouping grouping)
    : document_(std::move(document)),
      grouping_(grouping),
      profile_(profileRun(*document_->trace(), document_->types, grouping)) {
    const Graph& graph = document_->graph();
    words_.reserve(profile_.rows.size());
    for (const ProfileRow& row : profile_.rows) {
        Words& words = words_.emplace_back(Words{.name = display(row.label)});
        if (!row.node) continue;
        words.op = display(graph[row.node].op);
        if (grouping == ProfileGrouping::Node && row.nodes.size() > 1)
            words.op += QStringLiteral(" +%1").arg(row.nodes.size() - 1);
        words.source = display(fileAndLine(sourceOf(graph, row.node)));
    }
}

std::optional<double> ProfileListing::figure(std::size_t row, ProfileColumn column) const {
    const ProfileRow& entry = profile_.rows[row];
    if (column == ProfileColumn::Calls) return static_cast<double>(entry.calls);
    if (column == ProfileColumn::Bytes) return entry.bytes;
    if (column != ProfileColumn::Rate) return entry.timeNs;
    if (!entry.flops || *entry.flops <= 0 || entry.timeNs <= 0) return std::nullopt;
    return *entry.flops / entry.timeNs * 1e9;
}

QString ProfileListing::cell(std::size_t row, ProfileColumn column) const {
    if (column == ProfileColumn::Name) return words_[row].name;
    if (column == ProfileColumn::Op) return words_[row].op;
    if (column == ProfileColumn::Source) return words_[row].source;
    const std::optional<double> value = figure(row, column);
    if (!value) return QStringLiteral("–");
    if (column == ProfileColumn::Rate) return rateText(*value);
    if (column == ProfileColumn::Time) return QString::fromStdString(durationText(*value));
    if (column == ProfileColumn::Share) return QString::fromStdString(shareText(*value, profile_.kernelNs));
    const auto whole = static_cast<std::uint64_t>(std::clamp(*value, 0.0, 1e19));
    return QString::fromStdString(column == ProfileColumn::Bytes ? formatBytes(whole) : withCommas(whole));
}

QString ProfileListing::describe(std::size_t row) const {
    const ProfileRow& entry = profile_.rows[row];
    QStringList lines{words_[row].name};
    if (!entry.kernel.empty()) lines += QStringLiteral("Kernel: ") + display(entry.kernel);
    if (entry.node) {
        const bool alone = grouping_ == ProfileGrouping::Node;
        lines += QString::fromStdString((alone ? "" : countOf(entry.nodes.size(), "node") + "; the slowest is ") +
                                        describeNode(document_->graph(), entry.node));
    }
    return lines.join(u'\n');
}

std::vector<std::size_t> ProfileListing::list(const QString& query, ProfileColumn column, bool descending) const {
    const QStringList wanted = query.split(u' ', Qt::SkipEmptyParts);
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < words_.size(); ++row) {
        const auto holds = [&](const QString& word) {
            const Words& words = words_[row];
            return words.name.contains(word, Qt::CaseInsensitive) || words.op.contains(word, Qt::CaseInsensitive) ||
                   words.source.contains(word, Qt::CaseInsensitive) ||
                   display(profile_.rows[row].kernel).contains(word, Qt::CaseInsensitive);
        };
        if (std::all_of(wanted.begin(), wanted.end(), holds)) rows.push_back(row);
    }
    const bool textual = column <= ProfileColumn::Op || column == ProfileColumn::Source;
    std::stable_sort(rows.begin(), rows.end(), [&](std::size_t a, std::size_t b) {
        if (textual) {
            const int order = cell(a, column).compare(cell(b, column), Qt::CaseInsensitive);
            return descending ? order > 0 : order < 0;
        }
        const std::optional<double> first = figure(a, column);
        const std::optional<double> second = figure(b, column);
        if (!first || !second) return first.has_value();
        return descending ? *first > *second : *first < *second;
    });
    return rows;
}

std::optional<std::size_t> ProfileListing::find(const Selection& selection,
                                                std::optional<std::size_t> preferred) const {
    const NodeId node = nodeOfSelection(*document_, selection);
    const ScopeId scope = selection.group ? document_->hierarchy[selection.group].scope : 0;
    const bool byPath = grouping_ == ProfileGrouping::Scope && scope != 0;
    const std::string path = byPath ? document_->provenance().scopePath(scope) : "";
    const auto covers = [&](const ProfileRow& row) {
        if (byPath) return row.label == path;
        return std::find(row.nodes.begin(), row.nodes.end(), node) != row.nodes.end();
    };
    const std::vector<ProfileRow>& rows = profile_.rows;
    if (preferred && (covers(rows[*preferred]) || (selection.empty() && !rows[*preferred].node))) return preferred;
    const auto found = std::find_if(rows.begin(), rows.end(), covers);
    return found == rows.end() ? std::nullopt : std::optional<std::size_t>(found - rows.begin());
}

}  // namespace opscope::viewer
