#pragma once

#include <vector>

#include <opscope/analysis/dump/names.h>

namespace opscope::dump {

/// Settles, by running the reference, the layout of the entries that `matches` pairs with results, and which results
/// the unpaired entries are. Returns each entry in its value's type, shape and layout, or no tensor.
std::vector<LazyTensor> pairResults(const Graph& graph, const Dump& dump, const Feeds& feeds,
                                    const std::vector<ModuleHint>& hints, DumpMatch& match, Progress* progress);

}  // namespace opscope::dump
