#pragma once

#include <span>
#include <string>
#include <vector>

#include "declared_arguments.h"

namespace opscope::cli {

struct CommandHelp {
    Command::About about;
    std::vector<DeclaredArgument> arguments;
};

std::string manPage(std::span<const CommandHelp> commands);

std::string bashCompletion(std::span<const CommandHelp> commands);
std::string zshCompletion(std::span<const CommandHelp> commands);
std::string fishCompletion(std::span<const CommandHelp> commands);

}  // namespace opscope::cli
