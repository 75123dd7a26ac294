#pragma once

#include <vector>

#include <opscope/analysis/conv/conv_report.h>

namespace opscope::viewer {

/// The report's steps on a layer small enough to draw, with the same kernel, stride, dilation and padding.
/// A layer that is small already stays as it is.
std::vector<conv::ConvStep> miniatureSteps(const ConvReport& report);

}  // namespace opscope::viewer
