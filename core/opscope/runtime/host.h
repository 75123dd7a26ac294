#pragma once

#include <optional>

#include <opscope/base/error.h>
#include <opscope/runtime/plugin.h>

namespace opscope {

/// The functions that every backend is given.
const OpscopeHost& hostTable();

/// The first failure that this thread's calls of those functions met or were told of, since it was last taken.
std::optional<Diagnostic> takeHostError();

}  // namespace opscope
