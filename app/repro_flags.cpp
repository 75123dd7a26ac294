#include "repro_flags.h"

#include <fmt/core.h>
#include <unistd.h>

#include <opscope/base/destination.h>
#include <opscope/base/text.h>

#include "terminal.h"

namespace opscope::cli {

void RedactFlag::declare(Arguments& arguments) {
    arguments.list("--redact", "KIND,..", '\0', lists, "Leave out weights, values, source, paths, names, or all");
}

void printRedaction(const std::vector<std::string>& redacted, const std::vector<std::string>& remains) {
    if (redacted.empty()) return;
    printLine(fmt::format("Redacted {}. What remains:", listOf(redacted)));
    for (const std::string& item : remains) printLine("  " + item);
}

void ReproFlags::declare(Arguments& arguments) {
    arguments.text("--repro", "DIR", folder_, "Write the culprit alone, with its inputs, as an ONNX test case");
    redact_.declare(arguments);
}

void ReproFlags::check(const std::vector<std::string>& read, const std::vector<std::string>& written) const {
    if (redact_.parse().any() && folder_.empty())
        fail("--redact applies to --repro, which was not given", "to redact a trace, use `opscope export --redact`");
    if (folder_.empty()) return;
    checkReproFolder(folder_);
    for (const std::string& file : read) {
        if (!file.empty() && ::access(file.c_str(), F_OK) == 0 && liesWithin(file, folder_)) {
            fail(fmt::format("writing {} would destroy {}, which this command reads", quote(folder_), quote(file)),
                 "choose another folder");
        }
    }
    for (const std::string& file : written) {
        if (!file.empty() && (liesWithin(file, folder_) || liesWithin(folder_, file))) {
            fail(fmt::format("--repro replaces all of {}, and another flag writes {}", quote(folder_), quote(file)),
                 "keep that file outside the folder");
        }
    }
}

std::optional<Repro> ReproFlags::write(const Model&, const Trace& trace, const Comparison& comparison,
                                       const JudgeOptions& judging, RunFlags& runner, const RunOptions* backend) const {
    if (folder_.empty()) return {};
    showStage("writing the repro");
    const auto run = [&](const Model& part, const Feeds& feeds, const RunOptions& options) {
        return runner.run(part, feeds, options);
    };
    try {
        return writeRepro(trace, comparison, {folder_, redact_.parse(), judging, backend, runner.timeout(), run});
    } catch (const std::exception&) {
        if (judging.progress != nullptr && judging.progress->cancelled()) throw;
        // The finding is worth more than its repro, so it is still reported.
        return Repro{.folder = folder_, .note = currentDiagnostic().cause};
    }
}

void ReproFlags::print(const Repro& repro) {
    printLine();
    if (!repro.written)
        return printLine(fmt::format("No repro was written to {}: {}.", printable(repro.folder), repro.note));
    printLine(fmt::format("Wrote a repro of {} to {}; {}.", countOf(repro.nodes.size(), "node"),
                          printable(repro.folder),
                          repro.check == ReproCheck::StillFails ? repro.note : styled(Style::Doubtful, repro.note)));
    printLine("  " + printable(repro.command));
    printRedaction(repro.redacted, repro.remains);
    if (!repro.redacted.empty()) printLine("This report, and any --trace, are not redacted.");
}

}  // namespace opscope::cli
