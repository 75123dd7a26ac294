#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/ir/describe.h>

#include "shared_flags.h"
#include "terminal.h"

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
                "opscope export model.onnx -o model.opscope"};
    }

    void declare(Arguments& arguments) override {
        model_.declare(arguments);
        arguments.required("-o,--output", output_,
                           ".onnx, .opscope, or .npz for a run's values (with no run, the weights)");
        weights_.declare(arguments);
    }

    int run() override {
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
                 "end it in .onnx, .opscope or .npz");
        }
        return kFine;
    }

private:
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
};

}  // namespace

std::unique_ptr<Command> makeExportCommand() {
    return std::make_unique<ExportCommand>();
}

}  // namespace opscope::cli
