#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/ir/describe.h>
#include <opscope/report/dot.h>
#include <opscope/report/svg.h>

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
                           "A picture (.svg, .png, .pdf, .dot), .onnx, .opscope, or .npz for a run's values "
                           "(with no run, the weights)");
        arguments.text("--scope", "PATH", scope_, "Draw only this scope, such as layer1/0 or layer1.0");
        arguments.text("--around", "NODE", around_, "Draw only the neighbourhood of a node, by name or as '#12'");
        arguments.text("--depth", "N", depth_,
                       "How many levels of groups are open (default: as many as fit); with --around, how many edges "
                       "away (default: 2)");
        arguments.text("--theme", "light|dark", theme_, "A picture's colours (default: light)");
        weights_.declare(arguments);
    }

    int run() override {
        if (output_.ends_with(".png") || output_.ends_with(".pdf")) drawInViewer();
        if (output_.ends_with(".svg") || output_.ends_with(".dot")) return draw();
        refusePictureFlags();
        TerminalProgress progress;
        const Model model = model_.open(progress);
        checkOutputPath(output_, model);
        if (output_.ends_with(".opscope")) {
            writeTrace(model);
        } else if (output_.ends_with(".onnx")) {
            writeOnnx(model, progress);
        } else if (output_.ends_with(".npz")) {
            const bool weights = !model.trace || !model.trace->run;
            const std::vector<NamedTensor> tensors = tensorsOf(model, weights);
            writeNpz(output_, tensors);
            printLine(fmt::format("Wrote {} to {}.", countOf(tensors.size(), weights ? "weight" : "value"),
                                  printable(output_)));
        } else {
            fail(fmt::format("cannot tell what to write from the name {}", quote(output_)),
                 "end it in .svg, .png, .pdf, .dot, .onnx, .opscope or .npz");
        }
        return kFine;
    }

private:
    void refusePictureFlags() const {
        const std::pair<const char*, const std::string&> flags[] = {
            {"--scope", scope_}, {"--around", around_}, {"--depth", depth_}, {"--theme", theme_}};
        for (const auto& [flag, value] : flags) {
            if (value.empty()) continue;
            fail(fmt::format("{} applies only to pictures, and {} is not one", flag, quote(output_)),
                 "leave it out, or end the name in .svg, .png, .pdf or .dot");
        }
    }

    Model openForPicture(Progress& progress) const {
        if (weights_.storage() != WeightStorage::Full) fail("--weights applies only to .opscope files", "leave it out");
        Model model = model_.open(progress);
        checkOutputPath(output_, model);
        return model;
    }

    int draw() const {
        const Palette palette(isDarkTheme(theme_));
        const DrawingOptions options{scope_, around_, parseDepth(depth_)};
        TerminalProgress progress;
        Drawing drawing = makeDrawing(openForPicture(progress), options, &progress);
        writeFile(output_, output_.ends_with(".dot")
                               ? toDot(drawing, palette, &progress)
                               : toSvg(drawing, layOutSheet(drawing, palette, {}, &progress), palette));
        printLine(drawing.report(output_));
        return kFine;
    }

    [[noreturn]] void drawInViewer() const {
        {
            TerminalProgress progress;
            openForPicture(progress);  // For its warnings, and its check of the output's path.
        }
        becomeViewer({"--export", output_, model_.path, theme_, scope_, around_, depth_},
                     "write an .svg or .dot file, which needs no viewer, or ");
    }

    void writeTrace(const Model& model) const {
        saveTrace(model.trace ? *model.trace : Trace{model.graph}, output_, {weights_.storage(), model.sources});
        for (const Value& value : model.graph->values) {
            if (const std::optional<Diagnostic> why = value.weight.whyUnavailable()) {
                printWarnings({{.cause = "some weights are left out, since " + why->cause, .remedy = why->remedy}});
                break;
            }
        }
        printLine(fmt::format("Wrote {}.", printable(output_)));
    }

    void writeOnnx(const Model& model, Progress& progress) const {
        if (weights_.storage() != WeightStorage::Full) {
            fail("an ONNX model cannot hold hashes in place of its weights",
                 "leave out --weights, or write an .opscope file");
        }
        const auto checkPath = [&](const std::string& path) { checkOutputPath(path, model); };
        const SavedOnnx saved = saveOnnx(*model.graph, output_, {.checkPath = checkPath, .progress = &progress});
        printWarnings(saved.warnings);
        printLine(fmt::format("Wrote {}{}.", printable(output_),
                              saved.dataPath.empty() ? "" : ", with its weights in " + printable(saved.dataPath)));
    }

    ModelFlags model_;
    WeightFlag weights_;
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
