#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "chart/flat_table.h"
#include "memory/memory_plan.h"

namespace opscope::viewer {

enum class LiveGrouping : std::uint8_t { Tensor, Scope, SourceLine };

/// A live buffer, or all those that come from one scope or line. Its text is printable.
struct LiveRow {
    std::vector<std::size_t> buffers;
    Tenancy largest;
    std::uint64_t bytes = 0;
    std::string name, size, detail, source;
    std::size_t first = 0;  ///< Steps, over all its buffers.
    std::size_t last = 0;
};

struct LiveListing {
    std::shared_ptr<const MemoryPlan> plan;
    std::size_t step = 0;
    LiveGrouping grouping = LiveGrouping::Tensor;
    std::vector<LiveRow> rows;
};

/// What is live at `step`, sorted by a column of LiveTable. Slow: call it from a job.
LiveListing listLive(std::shared_ptr<const MemoryPlan> plan, std::size_t step, LiveGrouping grouping, int column,
                     bool descending);

/// The rows of a LiveListing.
class LiveTable final : public FlatTable {
public:
    explicit LiveTable(QWidget* parent);

    void present(LiveListing listing);

    /// Makes the row with this buffer the current one, if there is one, without calling `picked`.
    void mark(std::optional<std::size_t> buffer);

    std::function<void(const Selection&)> picked;

private:
    std::shared_ptr<const LiveListing> listing_;
};

}  // namespace opscope::viewer
