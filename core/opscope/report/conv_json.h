#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/analysis/conv/conv_report.h>

namespace opscope {

/// `graph` is null for bare parameters.
std::string convJson(const Graph* graph, const ConvReport& report);
std::string convListJson(const Graph& graph, const std::vector<ListedConv>& listed);

struct ConvCase {
    conv::ConvParams params;
    std::optional<conv::ConvPlan> plan;
};

/// Reads parameters alone, or an object that has them as "params" and perhaps a "plan", as convJson() writes.
ConvCase parseConvCase(std::string_view json);

}  // namespace opscope
