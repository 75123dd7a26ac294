#pragma once

#include <string_view>

#include <opscope/analysis/profile/profile.h>

namespace opscope::cli {

/// From the word after --by. Throws if it is none of them.
ProfileGrouping parseGrouping(std::string_view word);

/// The `top` slowest rows, or all for 0, then the sum of the rest and the time between kernels.
void printProfile(const Graph& graph, const Profile& profile, ProfileGrouping grouping, std::size_t top);

}  // namespace opscope::cli
