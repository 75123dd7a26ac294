#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <opscope/analysis/memory/arena.h>

#include "shell/selection.h"

namespace opscope {
enum class OpCategory : std::uint8_t;
}

namespace opscope::viewer {

struct Document;

/// A buffer, and the tensor that it holds at the time in question. A body's working memory holds none.
struct Tenancy {
    std::size_t buffer = 0;
    std::optional<std::size_t> tensor;
};

/// A document's lifetimes and arena, with the tables and words that the memory page needs. It never changes.
class MemoryPlan {
public:
    /// `sizes` is as typed: "batch=8, x:[1,3]". Slow: call it from a job. Throws if the sizes do not fit the model.
    MemoryPlan(std::shared_ptr<const Document> document, const std::string& sizes, bool aliasing, Progress& progress);

    const Graph& graph() const;
    const Lifetimes& lifetimes() const { return lifetimes_; }
    const Arena& arena() const { return arena_; }

    std::string title() const;
    std::vector<std::pair<std::string, std::string>> facts() const;

    /// The dynamic dimensions as they were fixed, in the form that the constructor reads. Empty if there are none.
    std::string sizesUsed() const;

    Tenancy tenancyAt(std::size_t buffer, std::size_t step) const;

    /// The tensor that is selected, or else the first result of the selected node.
    std::optional<std::size_t> tensorOf(const Selection& selection) const;

    /// The step that shows the selection best: `current` while a value is live, and for a group its fullest.
    std::optional<std::size_t> stepOf(const Selection& selection, std::size_t current) const;

    NodeId makerOf(const Tenancy& tenancy) const;  ///< None for an input.
    Selection selectionOf(const Tenancy& tenancy) const;
    OpCategory categoryOf(NodeId maker) const;
    ScopeId scopeOf(NodeId maker) const;

    // All of these are printable.
    std::string nameOf(const Tenancy& tenancy) const;
    std::string typeOf(const Tenancy& tenancy) const;
    std::string sizeOf(const Tenancy& tenancy) const;
    std::string describe(const Tenancy& tenancy) const;
    std::string describeStep(std::size_t step) const;

private:
    std::optional<std::size_t> stepOf(NodeId node) const;

    std::shared_ptr<const Document> document_;
    GraphTypes types_;
    Lifetimes lifetimes_;
    Arena arena_;
    std::string measured_;
    std::vector<std::optional<std::size_t>> steps_;    // By node index.
    std::vector<std::optional<std::size_t>> tensors_;  // By value index.
    std::vector<OpCategory> categories_;               // By node index, for the steps.
    std::vector<ScopeId> scopes_;                      // Likewise.
};

}  // namespace opscope::viewer
