#pragma once

#include "diff/model_diff.h"

namespace opscope::viewer {

/// One fact about a pair. Its strings are not yet printable.
struct PairRow {
    std::string label;
    std::array<std::string, 2> sides;
    bool differs = false;
    std::string size;  ///< Of a weight's change.
};

/// How B minus A is spread over the elements of a weight that changed by a finite amount.
struct DeltaHistogram {
    std::string label;
    double reach = 0;  ///< The bins are equally wide, from minus this to plus this.
    std::vector<std::uint64_t> bins;
};

struct PairFacts {
    std::vector<PairRow> rows;
    std::vector<DeltaHistogram> histograms;
};

/// `stop` is the one that the pair belongs to, if any. This reads weights and source files: call it from a job.
PairFacts factsOf(const ModelDiff& models, const SelectedPair& pair, std::optional<std::size_t> stop);

}  // namespace opscope::viewer
