#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "chart/flat_table.h"

namespace opscope::viewer {

class Findings;

/// A row for each judgement given.
class JudgementTable final : public FlatTable {
public:
    explicit JudgementTable(QWidget* parent);

    void present(const std::shared_ptr<const Findings>& findings, std::vector<std::size_t> rows);

    /// Makes the judgement's row the current one, if it is listed, without calling `picked`.
    void mark(std::optional<std::size_t> judgement);

    std::function<void(std::size_t)> picked;

private:
    std::shared_ptr<const std::vector<std::size_t>> rows_;
};

}  // namespace opscope::viewer
