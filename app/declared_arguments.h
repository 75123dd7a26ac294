#pragma once

#include <string>
#include <vector>

#include "command.h"

namespace opscope::cli {

/// One thing that a command declares to its Arguments. The text is the command's own, and is never freed.
struct DeclaredArgument {
    const char* names;
    const char* form;  ///< Of its value, such as "FILE" or "light|dark"; empty for a flag that takes none.
    const char* help;
    bool required = false;
    bool repeats = false;
    char marker = '\0';

    bool isPositional() const { return names[0] != '-'; }
    bool takesValue() const { return form[0] != '\0'; }
};

std::vector<DeclaredArgument> declaredBy(Command& command);

}  // namespace opscope::cli
