#pragma once

#include <span>
#include <vector>

#include <opscope/analysis/diff/changes.h>

namespace opscope {

/// Groups the added, removed and changed nodes of `diff` into hunks, and copies of one hunk into a rewrite.
/// The rewrites that cover the most nodes come first. `standIns` is ChangeFinder's.
std::vector<Rewrite> findRewrites(const PairedSide& a, const PairedSide& b, const GraphDiff& diff,
                                  std::span<const ValueIds> standIns);

}  // namespace opscope
