#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <opscope/analysis/profile/timeline.h>

#include "shell/selection.h"

namespace opscope {
enum class OpCategory : std::uint8_t;
}

namespace opscope::viewer {

struct Document;

/// "12.3%", "<0.1%".
std::string shareText(double part, double whole);

enum class BarRole : std::uint8_t { Scope, Kernel, Reorder, Fallback, Step };

/// A slice as it is drawn. Times are in nanoseconds from the pass's first kernel.
struct FlameBar {
    double start = 0;
    double end = 0;
    std::string label;  ///< Not yet made printable.
    BarRole role = BarRole::Kernel;
    OpCategory category{};
    std::optional<Verdict> verdict;  ///< The worst of its nodes'.
    const KernelEvent* kernel = nullptr;
    ScopeId scope = 0;
    NodeId node;  ///< For a scope, that of its first kernel.
};

/// Sorted by start, and disjoint.
using FlameLane = std::vector<FlameBar>;

/// One pass of a run, arranged in lanes. It never changes, so pointers to its bars last as long as it does.
struct PassView {
    /// Slow: call it from a job. With no `wanted` pass, it takes the typical one.
    PassView(std::shared_ptr<const Document> source, std::optional<std::uint32_t> wanted);

    /// Several printable lines, for a tooltip.
    std::string describe(const FlameBar& bar) const;

    Selection selectionOf(const FlameBar& bar) const;

    /// The longest bar of the selected node, of the selected value's producer, or of the selected scope; or null.
    const FlameBar* find(const Selection& selection) const;

    std::shared_ptr<const Document> document;
    std::uint32_t pass = 0;

    /// Scopes, and nodes that run a body, outermost first. A scope that is all of its parent shares the parent's bar.
    std::vector<FlameLane> levels;
    FlameLane kernels;  ///< Those that enclose no other, whatever their depth.
    FlameLane steps;

    double spanNs = 0;  ///< From the first kernel's start to the last one's end.
    double passNs = 0;
    double kernelNs = 0;  ///< The backend's own, without the next two.
    double reorderNs = 0;
    double fallbackNs = 0;
    std::uint32_t categories = 0;  ///< A bit for each OpCategory among the kernels.
};

/// The selected node, or the one that the selected value or group belongs to.
NodeId nodeOfSelection(const Document& document, const Selection& selection);

}  // namespace opscope::viewer
