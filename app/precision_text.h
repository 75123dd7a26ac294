#pragma once

#include <opscope/analysis/precision_risk.h>

namespace opscope::cli {

/// The outputs' errors, the weights that do not fit, and the nodes most at risk.
void printPrecisionRisk(const PrecisionRisk& risk);

}  // namespace opscope::cli
