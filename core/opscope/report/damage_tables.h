#pragma once

#include <string>
#include <vector>

#include <opscope/analysis/diff/damage.h>

namespace opscope {

/// A table of printable text for people, whose first row is its header.
struct DamageTable {
    std::string title;
    std::vector<std::vector<std::string>> rows;  ///< None if the title says it all.
};

/// The outputs under the verdict, the worst layers, and the biggest changes of time.
std::vector<DamageTable> damageTables(const Graph& a, const Graph& b, const DamageReport& damage);

std::string damageMarkdown(const Graph& a, const Graph& b, const DamageReport& damage);

}  // namespace opscope
