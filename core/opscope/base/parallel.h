#pragma once

#include <cstddef>

#include <opscope/base/function_ref.h>

namespace opscope {

/// The cores that this process may use.
int availableCores();

/// The threads that parallelFor uses, for the whole process. Zero means the cores available.
void setThreadCount(int threads);
int threadCount();

/// Calls `body(first, last)` on ranges of at most `grain` items that together cover [0, count).
/// The ranges do not depend on the thread count. A nested or concurrent call runs on its caller's thread.
/// The first exception is rethrown here.
void parallelFor(std::size_t count, std::size_t grain, FunctionRef<void(std::size_t, std::size_t)> body);

}  // namespace opscope
