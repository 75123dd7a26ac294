#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <opscope/runtime/plugin_helper.h>

#include "profile.h"

namespace opscope::ort {

/// The first number in `text` that follows `letter` at the start of a word: 7 for 'n' and "fused n7/GeluFusion".
std::optional<std::uint32_t> idIn(std::string_view text, char letter);

/// The ids of the nodes that each kernel computes, by the kernel's name. A change of layout has none.
std::map<std::string, std::vector<std::uint32_t>> attributeKernels(const std::vector<plugin::Node>& nodes,
                                                                   const std::vector<KernelCall>& calls);

}  // namespace opscope::ort
