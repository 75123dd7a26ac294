#pragma once

#include <cstdint>
#include <source_location>
#include <string>

namespace opscope {

/// A line of a program. The default is invalid.
struct SourceLocation {
    std::string function;
    std::string file;
    std::uint32_t line = 0;
    std::string text;  ///< The line's code, where the exporter left it.

    /// As a default argument, this captures the caller.
    static SourceLocation Current(const std::source_location& where = std::source_location::current());

    bool isValid() const { return !file.empty(); }
    bool operator==(const SourceLocation&) const = default;
};

/// "src/resnet.py:22 in forward", printable; empty if invalid.
std::string toString(const SourceLocation& location);

}  // namespace opscope
