#include <malloc.h>

#include <opscope/base/error.h>
#include <opscope/runtime/worker.h>

#include "command.h"
#include "demo_command.h"
#include "generate_command.h"
#include "terminal.h"

namespace {

/// A run frees and takes tensors of megabytes at every node. By default glibc hands such blocks back to the system,
/// and each of their pages then faults again.
void keepFreedMemory() {
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

}  // namespace

int main(int argc, char** argv) {
    using namespace opscope::cli;
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (!words.empty() && (words[0] == "worker" || words[0] == "compare")) keepFreedMemory();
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
