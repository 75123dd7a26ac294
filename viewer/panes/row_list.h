#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include <opscope/base/text.h>

#include "panes/rows.h"

namespace opscope::viewer {

/// Collects the rows of a pane. A section with no rows leaves no heading, and a very long one is cut.
class RowList {
public:
    void section(std::string heading, std::string tag = {}, std::optional<Verdict> tone = {}) {
        endSection();
        heading_ = Row{.kind = RowKind::Heading, .text = std::move(heading), .tag = std::move(tag), .tone = tone};
    }

    void add(Row row) {
        if (heading_) rows_.push_back(*std::exchange(heading_, std::nullopt));
        if (++inSection_ <= kLongestSection) rows_.push_back(std::move(row));
    }

    /// Left out if `value` is empty.
    void pair(std::string key, std::string value) {
        if (!value.empty()) add({.text = std::move(key), .detail = std::move(value)});
    }

    void note(std::string text, std::optional<Verdict> tone = {}) {
        if (!text.empty()) add({.kind = RowKind::Note, .text = std::move(text), .tone = tone});
    }

    Rows take() {
        endSection();
        return std::move(rows_);
    }

private:
    static constexpr std::size_t kLongestSection = 200;

    void endSection() {
        const std::size_t count = std::exchange(inSection_, 0);
        if (count <= kLongestSection) return;
        rows_.push_back({.kind = RowKind::Note, .text = "and " + withCommas(count - kLongestSection) + " more"});
    }

    Rows rows_;
    std::optional<Row> heading_;
    std::size_t inSection_ = 0;
};

}  // namespace opscope::viewer
