#include <algorithm>
#include <cerrno>
#include <csignal>
#include <optional>

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <opscope/analysis/profile/profile.h>
#include <opscope/base/text.h>
#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/formats/stablehlo/hlo_export.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/ir/describe.h>
#include <opscope/load/sized_types.h>
#include <opscope/report/dot.h>
#include <opscope/report/svg.h>
#include <opscope/report/trace_event.h>

#include "repro_flags.h"
#include "shared_flags.h"
#include "terminal.h"
#include "view_command.h"

namespace opscope::cli {
namespace {

/// The values that a trace's run observed in the main block; or, with no run, the weights.
std::vector<NamedTensor> tensorsOf(const Model& model, bool weights) {
    const Graph& graph = *model.graph;
    std::vector<NamedTensor> tensors;
    if (weights) {
        for (std::size_t index = 0; index < graph.values.size(); ++index) {
            if (graph.values[index].weight)
                tensors.push_back({labelOf(graph, ValueId(index)), graph.values[index].weight});
        }
        return tensors;
    }
    for (const ObservedValue& observed : model.trace->values) {
        if (observed.data && observed.instance.empty())
            tensors.push_back({labelOf(graph, observed.value), observed.data});
    }
    return tensors;
}

class ExportCommand final : public Command {
public:
    About about() const override {
        return {"export", "Write a model or trace in another form, chosen by extension",
                "opscope export model.onnx -o layer1.svg --scope layer1"};
    }

    void declare(Arguments& arguments) override {
        model_.declare(arguments);
        arguments.required("-o,--output", output_,
                           "A picture (.svg, .png, .pdf, .dot), .json for Perfetto, .onnx, .mlir, .opscope, or .npz "
                           "for a run's values (with no run, the weights)");
        arguments.text("--scope", "PATH", scope_, "Draw only this scope, such as layer1/0 or layer1.0");
        arguments.text("--around", "NODE", around_, "Draw only the neighbourhood of a node, by name or as '#12'");
        arguments.text("--depth", "N", depth_,
                       "How many levels of groups are open (default: as many as fit); with --around, how many edges "
                       "away (default: 2)");
        arguments.text("--theme", "light|dark", theme_, "A picture's colours (default: light)");
        weights_.declare(arguments);
        redact_.declare(arguments);
    }

    int run() override {
        hide_ = redact_.parse();
        const int status = write();
        if (status == kFine) printRedaction(redactedKinds(hide_), remains_);
        return status;
    }

private:
    /// Every form is written from what this gives, so none can miss the redaction.
    Model open(Progress& progress) {
        Model model = model_.open(progress);
        checkOutputs({output_}, filesOf(model));
        if (!hide_.any()) return model;
        const bool isModel = output_.ends_with(".onnx") || output_.ends_with(".mlir");
        const WeightStandIn standIn = isModel ? WeightStandIn::Synthetic : WeightStandIn::Nothing;
        const auto trace = std::make_shared<const Trace>(
            redactTrace(model.trace ? *model.trace : Trace{model.graph}, hide_, standIn, model.sources));
        const bool hasRun = trace->run && standIn == WeightStandIn::Nothing;
        remains_ = whatRemains(*trace->graph, hide_, hasRun);
        if (hasRun)
            remains_.emplace_back("the backend's name and version, times, memory use, verdicts and relative errors");
        if (hide_.names) followRenaming(*model.graph, *trace->graph);
        model.sideFiles.push_back(model.path);  // So that it is still guarded against being written over.
        if (hide_.paths || hide_.names) model.path = "redacted";  // A picture's title.
        model.graph = trace->graph;
        if (model.trace) model.trace = trace;
        return model;
    }

    /// --around and --scope are given in the original's names.
    void followRenaming(const Graph& original, const Graph& redacted) {
        if (!around_.empty()) around_ = fmt::format("#{}", findNode(original, around_).index());
        const auto dotted = [](std::string path) {
            std::replace(path.begin(), path.end(), '/', '.');
            return path;
        };
        for (ScopeId id = 1; !scope_.empty() && id < original.provenance.scopeCount(); ++id) {
            if (dotted(original.provenance.scopePath(id)) != dotted(scope_)) continue;
            scope_ = redacted.provenance.scopePath(id);
            break;
        }
    }

    int write() {
        if (output_.ends_with(".png") || output_.ends_with(".pdf")) return drawInViewer();
        if (output_.ends_with(".svg") || output_.ends_with(".dot")) return draw();
        refusePictureFlags();
        TerminalProgress progress;
        const Model model = open(progress);
        showStage("writing");
        if (output_.ends_with(".opscope")) {
            writeTrace(model);
        } else if (output_.ends_with(".json")) {
            writeEvents(model, progress);
        } else if (output_.ends_with(".onnx")) {
            writeOnnx(model, progress);
        } else if (output_.ends_with(".mlir")) {
            writeMlir(model);
        } else if (output_.ends_with(".npz")) {
            const bool weights = !model.trace || !model.trace->run;
            if (weights ? hide_.weights : hide_.values) {
                fail(fmt::format("this .npz would hold only {}, which --redact leaves out",
                                 weights ? "weights" : "values"),
                     "write an .onnx or .opscope file");
            }
            const std::vector<NamedTensor> tensors = tensorsOf(model, weights);
            writeNpz(output_, tensors);
            printLine(fmt::format("Wrote {} to {}.", countOf(tensors.size(), weights ? "weight" : "value"),
                                  printable(output_)));
        } else {
            fail(fmt::format("cannot tell what to write from the name {}", quote(output_)),
                 "end it in .svg, .png, .pdf, .dot, .json, .onnx, .mlir, .opscope or .npz");
        }
        return kFine;
    }

    void refusePictureFlags() const {
        const std::pair<const char*, const std::string&> flags[] = {
            {"--scope", scope_}, {"--around", around_}, {"--depth", depth_}, {"--theme", theme_}};
        for (const auto& [flag, value] : flags) {
            if (value.empty()) continue;
            fail(fmt::format("{} applies only to pictures, and {} is not one", flag, quote(output_)),
                 "leave it out, or end the name in .svg, .png, .pdf or .dot");
        }
    }

    Model openForPicture(Progress& progress) {
        if (weights_.storage() != WeightStorage::Full) fail("--weights applies only to .opscope files", "leave it out");
        return open(progress);
    }

    int draw() {
        const Palette palette(isDarkTheme(theme_));
        const auto depth = parseDepth(depth_);
        TerminalProgress progress;
        const Model model = openForPicture(progress);
        Drawing drawing = makeDrawing(model, {scope_, around_, depth}, &progress);
        if (output_.ends_with(".dot")) {
            writeFile(output_, toDot(drawing, palette, &progress));
        } else {
            const auto sheet = layOutSheet(drawing, palette, {}, &progress);
            showStage("writing");
            writeFile(output_, toSvg(drawing, sheet, palette));
        }
        printLine(drawing.report(output_));
        return kFine;
    }

    int drawInViewer() {
        std::optional<TerminalProgress> progress(std::in_place);
        const Model model = openForPicture(*progress);
        if (!hide_.any() && model_.original.empty()) {
            progress.reset();
            flushResults();
            handToViewer(model_.path);
        }

        // The viewer gets a copy that is redacted or has the borrowed lines, and this process stays to remove it.
        const TemporaryFolder folder;
        const std::string copy = folder.file(model.path.substr(model.path.rfind('/') + 1));
        saveTrace(model.trace ? *model.trace : Trace{model.graph}, copy, {WeightStorage::Shapes, model.sources});
        progress.reset();  // Its thread must not hold a lock across the fork.
        flushResults();
        const pid_t child = ::fork();
        if (child < 0) fail("cannot start the viewer", "write an .svg or .dot file, which needs none");
        if (child == 0) {
            ::prctl(PR_SET_PDEATHSIG, SIGKILL);
            try {
                handToViewer(copy);
            } catch (...) {
                printError(currentDiagnostic());
                ::_exit(kCouldNot);
            }
        }
        progress.emplace();
        hideStage();  // The viewer shows its own.
        int status = 0;
        while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
        if (!WIFEXITED(status)) fail("the viewer died while drawing", "write an .svg or .dot file, which needs none");
        return WEXITSTATUS(status);
    }

    [[noreturn]] void handToViewer(const std::string& path) const {
        becomeViewer({"--export", output_, path, theme_, scope_, around_, depth_},
                     "write an .svg or .dot file, which needs no viewer, or ");
    }

    void writeTrace(const Model& model) const {
        saveTrace(model.trace ? *model.trace : Trace{model.graph}, output_, {weights_.storage(), model.sources});
        for (const Value& value : model.graph->values) {
            if (const std::optional<Diagnostic> why = value.weight.whyUnavailable(); why && !hide_.weights) {
                printWarnings({{.cause = "some weights are left out, since " + why->cause, .remedy = why->remedy}});
                break;
            }
        }
        printLine(fmt::format("Wrote {}.", printable(output_)));
    }

    void writeEvents(const Model& model, Progress& progress) const {
        const Trace unrun{model.graph};
        const Trace& trace = model.trace ? *model.trace : unrun;
        const TraceEventOptions options{weights_.storage() == WeightStorage::Full, &progress};
        const SizedTypes sized = trace.run ? SizedTypes{typesOfRun(trace, &progress)} : sizeTypes(model, {}, &progress);
        for (const std::string& note : sized.notes) printNote(note);
        saveTraceEvents(trace, sized.types, output_, options);
        printLine(fmt::format("Wrote {}, for Perfetto or chrome://tracing.", printable(output_)));
        if (!hasMeasuredTimes(trace))
            printLine(
                "Its times are not measured: each step takes one slot. `opscope run --trace F.json` measures them.");
    }

    void requireFullWeights(std::string_view holder) const {
        if (weights_.storage() == WeightStorage::Full) return;
        fail(fmt::format("{} cannot hold hashes in place of its weights", holder),
             "leave out --weights, or write an .opscope file");
    }

    void writeMlir(const Model& model) const {
        requireFullWeights("a StableHLO module");
        saveStablehlo(*model.graph, output_);
        for (const Node& node : model.graph->nodes) {
            const Attribute* value = node.attributes.find("value");
            if (value == nullptr || value->kind() != AttributeKind::Tensor) continue;
            if (const std::optional<Diagnostic> why = value->asTensor().whyUnavailable()) {
                printWarnings({{.cause = "some constants are elided, since " + why->cause, .remedy = why->remedy}});
                break;
            }
        }
        printLine(fmt::format("Wrote {}.", printable(output_)));
    }

    void writeOnnx(const Model& model, Progress& progress) const {
        if (model.graph->info.format == "stablehlo") {
            fail("this is a StableHLO graph, and Opscope does not translate its ops into ONNX's",
                 "write an .mlir or .opscope file");
        }
        requireFullWeights("an ONNX model");
        const auto checkPath = [&](const std::string& path) { checkOutputs({path}, filesOf(model)); };
        const SavedOnnx saved = saveOnnx(*model.graph, output_, {.checkPath = checkPath, .progress = &progress});
        printWarnings(saved.warnings);
        printLine(fmt::format("Wrote {}{}.", printable(output_),
                              saved.dataPath.empty() ? "" : ", with its weights in " + printable(saved.dataPath)));
    }

    ModelFlags model_;
    WeightFlag weights_;
    RedactFlag redact_;
    Redaction hide_;
    std::vector<std::string> remains_;
    std::string output_;
    std::string scope_;
    std::string around_;
    std::string depth_;
    std::string theme_;
};

}  // namespace

std::unique_ptr<Command> makeExportCommand() {
    return std::make_unique<ExportCommand>();
}

}  // namespace opscope::cli
