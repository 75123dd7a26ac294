#pragma once

#include <vector>

#include <opscope/ir/debug_context.h>

namespace opscope {

/// Whether every DebugInfo of the process records its whole call stack, and not only its context's line.
/// It is off at first. The calling code must be compiled with -g.
void recordCallStacks(bool enabled);
bool recordingCallStacks();

/// The frames of this thread that called the function in which `site` lies, outermost first. Those inside it, which
/// are Opscope's, are left out, as are those of the C and C++ runtimes and those without debug information.
/// Empty if that function is not on the stack.
std::vector<SourceLocation> callersOf(const CallSite& site);

}  // namespace opscope
