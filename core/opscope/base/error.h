#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

namespace opscope {

/// What went wrong, where, and what to do about it. Each part is a lower-case phrase with no full stop.
struct Diagnostic {
    std::string cause;
    std::string place;
    std::string remedy;
    std::vector<std::string> notes;     ///< Further facts, one a line, such as the lines that made the operands.
    std::optional<std::uint32_t> node;  ///< The index of the node at fault, for the viewer to link to.
};

/// The cause on the first line, then one indented line each for the place, the notes and the remedy.
std::string toString(const Diagnostic& diagnostic);

/// Thrown for bad input. Our own bugs are asserts.
class Error : public std::exception {
public:
    explicit Error(Diagnostic diagnostic);
    const char* what() const noexcept override;
    const Diagnostic& diagnostic() const { return diagnostic_; }

private:
    Diagnostic diagnostic_;
    std::string message_;
};

/// Throws an Error with no place; a caller that knows the file or node adds it.
[[noreturn]] void fail(std::string cause, std::string remedy = {});

/// Describes the exception being handled, whatever its type. Call it only inside a catch block.
Diagnostic currentDiagnostic();

/// Rethrows the exception being handled as an Error, at `place` unless it already has one.
[[noreturn]] void rethrowAt(std::string place);

}  // namespace opscope
