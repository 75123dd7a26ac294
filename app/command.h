#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace opscope::cli {

enum ExitStatus : int { kFine = 0, kFinding = 1, kCouldNot = 2 };

/// Declares a command's arguments. `names` is "MODEL" for a positional one, else flags such as "-o,--output".
class Arguments {
public:
    virtual ~Arguments() = default;
    virtual void required(const char* names, std::string& target, const char* help) = 0;

    /// All the positional arguments, of which there must be one or more.
    virtual void words(const char* name, std::vector<std::string>& target, const char* help) = 0;
    virtual void flag(const char* names, bool& target, const char* help) = 0;
    virtual void text(const char* names, const char* form, std::string& target, const char* help) = 0;
    virtual void count(const char* names, int& target, int most, const char* help) = 0;
    virtual void number(const char* names, std::uint64_t& target, const char* help) = 0;
    virtual void seconds(const char* names, double& target, const char* help) = 0;

    /// May be repeated. Words that follow it and hold `marker`, if there is one, are further values.
    virtual void list(const char* names, const char* form, char marker, std::vector<std::string>& target,
                      const char* help) = 0;
};

class Command {
public:
    struct About {
        const char* name;
        const char* summary;
        const char* example;
    };

    virtual ~Command() = default;
    virtual About about() const = 0;
    virtual void declare(Arguments& arguments) = 0;

    /// Returns the exit status, or throws an Error.
    virtual int run() = 0;
};

std::unique_ptr<Command> makeInfoCommand();
std::unique_ptr<Command> makeRunCommand();
std::unique_ptr<Command> makeCompareCommand();
std::unique_ptr<Command> makeDiffCommand();
std::unique_ptr<Command> makeMemoryCommand();
std::unique_ptr<Command> makeConvCommand();
std::unique_ptr<Command> makeExportCommand();
std::unique_ptr<Command> makeViewCommand();
std::unique_ptr<Command> makeBackendsCommand();
std::unique_ptr<Command> makeOpsCommand();

/// Parses the words after the program's name and runs the command that they name.
int dispatch(const std::vector<std::unique_ptr<Command>>& commands, std::vector<std::string> words);

}  // namespace opscope::cli
