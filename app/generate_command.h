#pragma once

#include "command.h"

namespace opscope::cli {

/// Prints the man page or a shell's completions for `commands`, which must outlive it.
std::unique_ptr<Command> makeGenerateCommand(const std::vector<std::unique_ptr<Command>>& commands);

}  // namespace opscope::cli
