#include <algorithm>

#include <fmt/core.h>

#include <opscope/analysis/compare/bisect.h>
#include <opscope/analysis/compare/regions.h>
#include <opscope/base/spelling.h>
#include <opscope/base/text.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/ir/describe.h>
#include <opscope/report/run_json.h>
#include <opscope/runtime/backends.h>

#include "precision_text.h"
#include "profile_text.h"
#include "run_text.h"
#include "shared_flags.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

std::vector<ValueId> valuesMatching(const Graph& graph, const std::string& pattern) {
    std::vector<ValueId> values;
    for (std::size_t index = 0; index < graph.values.size(); ++index) {
        if (graph.values[index].producer && matchesGlob(pattern, graph.values[index].name)) values.emplace_back(index);
    }
    if (values.empty()) {
        std::vector<std::string> known{"all", "stats"};
        for (const Value& value : graph.values) {
            if (value.producer) known.push_back(value.name);
        }
        fail(fmt::format("--values {} matches no node's result", quote(pattern)),
             suggestSpelling(
                 pattern, known,
                 "use all, stats, or a pattern such as '*conv*'; `opscope info --node` shows a node's results"));
    }
    return values;
}

/// The first few elements where there are few or they have no order, and otherwise the range of the finite ones.
std::string describeElements(const ObservedValue& value) {
    const Statistics& statistics = value.statistics;
    const std::uint64_t count = elementCount(value.shape);
    if (count <= 4 || value.type == ElementType::String || value.type == ElementType::Complex64 ||
        value.type == ElementType::Complex128)
        return previewElements(value.data.load(), 4);
    if (count == statistics.nans + statistics.positiveInfinities + statistics.negativeInfinities)
        return "nothing finite";
    return fmt::format("min {:.5g}, max {:.5g}, mean {:.5g}", statistics.minimum, statistics.maximum, statistics.mean);
}

void printOutputs(const Trace& trace) {
    std::vector<std::vector<std::string>> rows;
    for (const ValueId output : trace.graph->main().outputs) {
        const ObservedValue* observed = findValue(trace, output);
        std::vector<std::string>& row = rows.emplace_back(1, printable(labelOf(*trace.graph, output)));
        if (observed == nullptr) {
            row.emplace_back("not a tensor");
            continue;
        }
        const Statistics& statistics = observed->statistics;
        row.push_back(toString(Type::fixed(observed->type, observed->shape)));
        std::string text = describeElements(*observed);
        const std::uint64_t infinities = statistics.positiveInfinities + statistics.negativeInfinities;
        if (statistics.nans > 0) text += ", " + styled(Style::Bad, countOf(statistics.nans, "NaN"));
        if (infinities > 0) text += ", " + styled(Style::Doubtful, countOf(infinities, "Inf"));
        row.push_back(std::move(text));
    }
    printTable(rows);
}

/// The nodes of the kernel that computed this node, if it fuses several.
std::vector<NodeId> fusedWith(const Trace& trace, NodeId node) {
    for (const KernelEvent& kernel : trace.kernels) {
        if (kernel.nodes.size() > 1 && std::count(kernel.nodes.begin(), kernel.nodes.end(), node) > 0)
            return kernel.nodes;
    }
    return {};
}

void printFinding(const Model& model, const Trace& trace, const std::optional<NonFinite>& finding) {
    if (!finding) return printLine(styled(Style::Good, "No NaN or new Inf") + " in any observed value.");
    const std::string value = quote(labelOf(*model.graph, finding->value->value));
    const std::string title = styled(Style::Bad, finding->unfit   ? "First overflow"
                                                 : finding->isNan ? "First NaN"
                                                                  : "First Inf");
    if (!finding->node) return printLine(fmt::format("{}: it comes with {}.", title, value));
    printLine(fmt::format("{}: in {}, from {}", title, value, nodeTitle(*model.graph, finding->node)));
    std::vector<std::vector<std::string>> rows;
    if (finding->unfit) {
        rows.push_back({"number", fmt::format("{:.6g} does not fit in {}, whose largest is {:.6g}", *finding->unfit,
                                              toString(finding->type), highestValue(finding->type))});
    }
    if (const Instance& instance = finding->value->instance; !instance.empty())
        rows.push_back({"in", describeInstance(*model.graph, instance)});
    for (const NodeId other : fusedWith(trace, finding->node)) {
        if (other != finding->node) rows.push_back({"fused with", nodeTitle(*model.graph, other)});
    }
    addOriginRows(rows, model, finding->node);
    printTable(rows);
}

class RunCommand final : public Command {
public:
    About about() const override {
        return {"run", "Run a model, by default on the reference",
                "opscope run model.onnx --backend onednn --inputs in.npz --save-outputs out.npz"};
    }

    void declare(Arguments& arguments) override {
        model_.declare(arguments);
        flags_.declare(arguments);
        arguments.text("--save-outputs", "F.npz", savedOutputs_, "Keep the outputs");
        arguments.text("--values", "all|stats|GLOB", values_,
                       "What the trace keeps of the values inside (default: stats)");
        arguments.count("--repeat", repeats_, 1'000'000, "Time this many inferences after a warm-up, and profile them");
        arguments.text("--by", "node|op|scope|line", grouping_, "What a row of the profile is (default: node)");
        arguments.count("--top", top_, 1'000'000, "The rows of the profile to print (default: 10)");
        arguments.flag("--validate", validate_, "Find the node where the first NaN, Inf or overflow is born");
        arguments.text("--precision", "f32|tf32|f16|bf16", precision_,
                       "Emulate this precision on the reference, and rank the nodes at risk");
        arguments.flag("--json", json_, "Print one JSON object");
    }

    int run() override {
        const ProfileGrouping grouping = grouping_.empty() ? ProfileGrouping::Node : parseGrouping(grouping_);
        TerminalProgress progress;
        const Model model = model_.open(progress);
        const RunOptions options = chooseOptions(*model.graph, progress);
        const Precision precision = parsePrecision(precision_);
        if (precision != Precision::Float32 && options.backend != kReferenceBackend) {
            fail(fmt::format("--precision is emulated on the reference, and cannot change how {} computes",
                             quote(options.backend)),
                 "leave out --backend, or judge that backend with `opscope compare --precision`");
        }
        std::vector<std::string> written = flags_.filesWritten();
        written.push_back(savedOutputs_);
        checkOutputs(written, flags_.filesRead(model));
        const Feeds feeds = flags_.prepare(model);
        const Trace plain = flags_.run(model, feeds, options);
        std::optional<PrecisionRisk> risk;
        if (precision != Precision::Float32 && plain.run.value().outcome == Outcome::Finished)
            risk = emulatePrecision(plain, feeds, options, precision);
        const Trace& trace = risk ? risk->trace : plain;
        flags_.saveTraceIfAsked(trace, model);
        const RunInfo& info = trace.run.value();
        if (info.outcome != Outcome::Finished) throw Error(info.failure);
        if (!savedOutputs_.empty()) saveOutputs(trace);

        showStage("preparing the report");
        std::optional<NonFinite> finding;
        if (validate_) finding = risk ? findFirstNonFinite(*risk) : validate(model, feeds, options, trace);
        // The times of an emulation say nothing of the model.
        std::optional<Profile> profile;
        if (!risk && wantsProfile()) profile = profileRun(trace, typesOfRun(trace, &progress), grouping);
        if (json_) {
            print(runJson(trace, validate_, finding, risk ? &*risk : nullptr, profile ? &*profile : nullptr, grouping));
        } else if (risk) {
            printLine(fmt::format("Emulated {} on the reference.", toString(precision)));
            printOutputs(trace);
            if (validate_) printFinding(model, trace, finding);
            printPrecisionRisk(*risk);
        } else {
            const std::string timing =
                options.repeats > 0 ? "the median of " + std::to_string(options.repeats) : "with no warm-up";
            printLine(
                fmt::format("Ran on {} in {:.2f} ms, {}.", describeBackend(info), medianMilliseconds(info), timing));
            printOutputs(trace);
            printFallbacks(trace);
            if (validate_) printFinding(model, trace, finding);
            if (profile)
                printProfile(*model.graph, *profile, grouping, static_cast<std::size_t>(top_ < 0 ? kDefaultTop : top_));
        }
        return finding ? kFinding : kFine;
    }

private:
    static constexpr int kDefaultTop = 10;

    bool wantsProfile() const { return repeats_ > 0 || !grouping_.empty() || top_ >= 0; }

    /// A finding in a fused kernel is narrowed to one node by a second run that exposes the values inside it.
    std::optional<NonFinite> validate(const Model& model, const Feeds& feeds, RunOptions options, const Trace& trace) {
        std::optional<NonFinite> finding = findFirstNonFinite(trace);
        if (!finding) return finding;
        std::vector<NodeId> fused = fusedWith(trace, finding->node);
        // An opaque backend hides values between its kernels too.
        for (const ValueId hidden : hiddenBehind(trace, {&finding->value->value, 1}))
            fused.push_back((*model.graph)[hidden].producer);
        for (const NodeId node : fused) {
            for (const ValueId output : (*model.graph)[node].outputs) {
                if (output) options.observe.push_back(output);
            }
        }
        if (!fused.empty()) {
            options.repeats = 0;
            exposed_ = flags_.run(model, feeds, options);
            const std::optional<NonFinite> inner = findFirstNonFinite(exposed_);
            if (inner && std::count(fused.begin(), fused.end(), inner->node) > 0) finding = inner;
        }
        measureOverflow(*model.graph, feeds, {.seed = options.seed, .progress = options.progress}, *finding);
        return finding;
    }

    RunOptions chooseOptions(const Graph& graph, Progress& progress) const {
        RunOptions options = flags_.options(kReferenceBackend, progress);
        options.repeats = repeats_ == 0 && (json_ || wantsProfile()) ? 1 : repeats_;  // These follow a warm-up.
        if (validate_ || !flags_.tracePath().empty()) options.record = Record::Statistics;
        if (values_ == "all") options.record = Record::Everything;
        if (values_ != "all" && values_ != "stats") options.observe = valuesMatching(graph, values_);
        if (values_ != "stats" && flags_.tracePath().empty()) {
            printWarnings({{.cause = "--values keeps values in a trace, and none is written",
                            .remedy = "add --trace F.opscope"}});
        }
        return options;
    }

    void saveOutputs(const Trace& trace) const {
        const std::vector<NamedTensor> outputs = outputsOf(trace);
        if (outputs.size() < trace.graph->main().outputs.size()) {
            printWarnings({{.cause = "outputs that are not tensors are left out of " + quote(savedOutputs_)}});
        }
        showStage("writing the outputs");
        writeNpz(savedOutputs_, outputs);
    }

    ModelFlags model_;
    RunFlags flags_;
    std::string savedOutputs_;
    std::string values_ = "stats";
    std::string precision_ = "f32";
    Trace exposed_;  // A finding may point into it.
    std::string grouping_;
    int top_ = -1;  // Not given.
    int repeats_ = 0;
    bool validate_ = false;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> makeRunCommand() {
    return std::make_unique<RunCommand>();
}

}  // namespace opscope::cli
