#pragma once

#include <nlohmann/json_fwd.hpp>

#include <opscope/analysis/diff/damage.h>

namespace opscope {

/// Adds the keys of resources/schemas/damage.json.
void addDamage(nlohmann::ordered_json& report, const Graph& a, const Graph& b, const DamageReport& damage);

}  // namespace opscope
