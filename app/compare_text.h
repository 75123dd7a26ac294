#pragma once

#include <opscope/analysis/compare/compare.h>
#include <opscope/load/model.h>

namespace opscope::cli {

/// The verdict, the culprit, the `most` worst values and the notes.
void printComparison(const Model& model, const BackendComparison& result, const Comparison& comparison,
                     std::size_t most);

}  // namespace opscope::cli
