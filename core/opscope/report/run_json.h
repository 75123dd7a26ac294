#pragma once

#include <optional>
#include <string>

#include <opscope/analysis/precision_risk.h>
#include <opscope/analysis/profile/profile.h>

namespace opscope {

/// What `run --json` prints; see resources/schemas/run.json.
std::string runJson(const Trace& trace, bool validated, const std::optional<NonFinite>& finding,
                    const PrecisionRisk* risk = nullptr, const Profile* profile = nullptr,
                    ProfileGrouping grouping = ProfileGrouping::Node);

}  // namespace opscope
