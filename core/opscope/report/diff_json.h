#pragma once

#include <string>

#include <opscope/report/diff_outline.h>

namespace opscope {

/// As resources/schemas/diff.json describes. Nothing is folded or cut short.
std::string diffJson(const DiffReport& report);

}  // namespace opscope
