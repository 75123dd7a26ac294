#pragma once

#include <string>
#include <vector>

namespace opscope {
class Progress;
}

namespace opscope::viewer {

/// Runs another of Opscope's programs, with no shell, and returns what it printed. It waits, so call it from a job.
/// Throws if the program cannot start or fails, and on cancellation, which also ends it.
std::string outputOf(const std::string& program, const std::vector<std::string>& arguments, Progress& progress,
                     const std::string& workingFolder = {});

}  // namespace opscope::viewer
