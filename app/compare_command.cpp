#include <fmt/core.h>

#include <opscope/base/parallel.h>
#include <opscope/report/compare_json.h>
#include <opscope/runtime/backends.h>

#include "compare_text.h"
#include "dump_flags.h"
#include "judge_flags.h"
#include "repro_flags.h"
#include "shared_flags.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

class CompareCommand final : public Command {
public:
    About about() const override {
        return {"compare", "Judge every value of a backend or a dump against the reference",
                "opscope compare model.onnx --backend onednn --trace run.opscope"};
    }

    void declare(Arguments& arguments) override {
        model_.declare(arguments);
        flags_.declare(arguments);
        dump_.declare(arguments);
        judging_.declare(arguments);
        repro_.declare(arguments);
        arguments.flag("--no-fusion", noFusion_, "Observe every value, so that the backend cannot fuse nodes");
        arguments.count("--top", top_, 1'000'000'000, "How many of the worst values to list (default: 5)");
        arguments.flag("--json", json_, "Print one JSON object");
    }

    int run() override {
        TerminalProgress progress;
        const Model model = model_.open(progress);
        const bool fromDump = dump_.given();
        RunOptions options = flags_.options(fromDump                   ? std::string(kReferenceBackend)
                                            : flags_.backend().empty() ? defaultOptimisedBackend()
                                                                       : "",
                                            progress);
        if (noFusion_) options.record = Record::Everything;
        setThreadCount(options.threads);
        JudgeOptions judging = judging_.options(*model.graph, progress);
        std::vector<std::string> read = flags_.filesRead(model);
        dump_.addFilesRead(read);
        repro_.check(read, flags_.filesWritten());
        checkOutputs(flags_.filesWritten(), read);
        const Feeds feeds = fromDump ? Feeds() : flags_.prepare(model);
        const BackendComparison result =
            fromDump ? dump_.compare(model, flags_, judging, judging_.precisionGiven())
                     : compareBackend([&](const RunOptions& chosen) { return flags_.run(model, feeds, chosen); },
                                      options, judging);
        const Trace& trace = result.trace;
        flags_.saveTraceIfAsked(trace, model);
        showStage("preparing the report");
        const Comparison comparison = summariseComparison(trace);
        const RunInfo& info = trace.run.value();
        if (info.outcome != Outcome::Finished && !comparison.culprit) throw Error(info.failure);
        const std::optional<Repro> repro =
            repro_.write(model, trace, comparison, judging, flags_, fromDump ? nullptr : &options);

        if (json_) {
            print(compareJson(result, comparison, fromDump ? &dump_.match() : nullptr, repro ? &*repro : nullptr));
        } else {
            printComparison(model, result, comparison, static_cast<std::size_t>(top_));
            if (fromDump) dump_.print(trace, comparison);
            if (repro) ReproFlags::print(*repro);
        }
        if (comparison.culprit) return kFinding;
        if (comparison.checkedValues() > 0) return kFine;
        if (comparison.unchecked > 0) fail("no value could be judged", "`--json` gives the reason for each");
        if (fromDump)
            fail("nothing was checked: the reference itself computed the trace's values, from this very graph",
                 "record the trace with --backend");
        fail(fmt::format("nothing was checked: the reference computed every value itself, and {}",
                         info.backend == kReferenceBackend ? "is not compared with itself" : "the backend none"),
             "choose a backend that takes these ops and element types; see `opscope backends`");
    }

private:
    ModelFlags model_;
    RunFlags flags_;
    DumpFlags dump_;
    JudgeFlags judging_;
    ReproFlags repro_;
    int top_ = 5;
    bool noFusion_ = false;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> makeCompareCommand() {
    return std::make_unique<CompareCommand>();
}

}  // namespace opscope::cli
