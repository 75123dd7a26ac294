#pragma once

#include <string>

#include <opscope/analysis/diff/diff.h>

namespace opscope {

/// The changed neighbourhoods as a self-contained SVG document: a panel for each rewrite, with its first copy in A
/// and in B side by side. Its size is bounded, and it says what it leaves out. `diff` must be that of `a` and `b`.
std::string diffSvg(const Graph& a, const Graph& b, const GraphDiff& diff);

}  // namespace opscope
