#include <opscope/base/error.h>
#include <opscope/runtime/worker.h>

#include "command.h"
#include "demo_command.h"
#include "generate_command.h"
#include "terminal.h"

int main(int argc, char** argv) {
    using namespace opscope::cli;
    const std::vector<std::string> words(argv + 1, argv + argc);
    try {
        if (!words.empty() && words[0] == "worker") return opscope::workerMain(std::span(words).subspan(1));
        std::vector<std::unique_ptr<Command>> commands;
        for (const auto make :
             {makeInfoCommand, makeRunCommand, makeCompareCommand, makeDiffCommand, makeMemoryCommand, makeConvCommand,
              makeExportCommand, makeViewCommand, makeBackendsCommand, makeOpsCommand, makeDemoCommand}) {
            commands.push_back(make());
        }
        commands.push_back(makeGenerateCommand(commands));
        const int status = dispatch(commands, words);
        flushResults();
        return status;
    } catch (...) {
        dieIfInterrupted();
        printError(opscope::currentDiagnostic());
        return kCouldNot;
    }
}
