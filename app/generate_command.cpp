#include "generate_command.h"

#include <opscope/base/error.h>
#include <opscope/base/text.h>

#include "help_files.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

class GenerateCommand final : public Command {
public:
    explicit GenerateCommand(const std::vector<std::unique_ptr<Command>>& commands) : commands_(commands) {}

    About about() const override {
        return {"generate", "Print the man page, or a shell's completions", "source <(opscope generate bash)"};
    }

    void declare(Arguments& arguments) override {
        arguments.text("WHAT", "man|bash|zsh|fish", what_, "The man page, or the shell to complete for");
    }

    int run() override {
        const auto write = what_ == "man"    ? manPage
                           : what_ == "bash" ? bashCompletion
                           : what_ == "zsh"  ? zshCompletion
                           : what_ == "fish" ? fishCompletion
                                             : nullptr;
        if (write == nullptr) {
            fail(what_.empty() ? "there is nothing to generate" : "cannot generate " + quote(what_),
                 "name one of man, bash, zsh and fish");
        }
        std::vector<CommandHelp> help;
        help.reserve(commands_.size());
        for (const std::unique_ptr<Command>& command : commands_) {
            help.push_back({command->about(), declaredBy(*command)});
        }
        print(write(help));
        return kFine;
    }

private:
    const std::vector<std::unique_ptr<Command>>& commands_;
    std::string what_;
};

}  // namespace

std::unique_ptr<Command> makeGenerateCommand(const std::vector<std::unique_ptr<Command>>& commands) {
    return std::make_unique<GenerateCommand>(commands);
}

}  // namespace opscope::cli
