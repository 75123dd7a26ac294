#pragma once

#include <optional>
#include <string>

#include <opscope/trace/trace.h>

namespace opscope {

/// Where every judged value is `ok` and an output is still far from the reference's, a note that says so and names
/// the node by which the error has grown most steeply.
std::optional<std::string> noteAmplification(const Trace& trace);

}  // namespace opscope
