#pragma once

#include <string>
#include <vector>

#include <opscope/analysis/conv/conv_report.h>

namespace opscope::cli {

/// `graph` is null for bare parameters. Unless `allPlans`, only the cheapest few and the chosen one are listed.
void printConv(const Graph* graph, const ConvReport& report, bool allPlans);

void printConvList(const Graph& graph, const std::vector<ListedConv>& listed, const std::string& modelPath);

}  // namespace opscope::cli
