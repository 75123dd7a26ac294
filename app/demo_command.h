#pragma once

#include "command.h"

namespace opscope::cli {

std::unique_ptr<Command> makeDemoCommand();

}  // namespace opscope::cli
