#include "shared_flags.h"

#include <filesystem>

#include <fmt/core.h>

#include <opscope/analysis/diff/lend_provenance.h>
#include <opscope/analysis/profile/profile.h>
#include <opscope/base/destination.h>
#include <opscope/base/spelling.h>
#include <opscope/base/text.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/ir/describe.h>
#include <opscope/report/trace_event.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/worker.h>
#include <opscope/trace/trip_budget.h>

#include "terminal.h"

namespace opscope::cli {
namespace {

void declareSizes(Arguments& arguments, InputOptions& inputs) {
    arguments.list("--inputs,--load-inputs", "FILE", '=', inputs.files,
                   "An .npz, name=F.npy, safetensors, Polygraphy's JSON, or a folder of tensors");
    arguments.list("--input-shapes", "NAME:[SIZES]", '[', inputs.shapes, "The shape of an input that no file gives");
    arguments.list("--dim", "NAME=SIZE", '=', inputs.dims, "The size of a named dimension");
}

/// "run.partial.opscope" for "run.opscope". An earlier one is the user's by now, so the next is "run.partial-2...".
std::string freePartialPath(const std::string& tracePath) {
    const std::string stem = std::filesystem::path(tracePath).replace_extension().string();
    std::string path = stem + ".partial.opscope";
    std::error_code ignored;
    for (int number = 2; std::filesystem::exists(std::filesystem::symlink_status(path, ignored)); ++number)
        path = fmt::format("{}.partial-{}.opscope", stem, number);
    return path;
}

}  // namespace

void ModelFlags::declare(Arguments& arguments, bool required) {
    const char* help = "An .onnx, .mlir or .prototxt model, or an .opscope trace";
    if (required) {
        arguments.required("MODEL", path, help);
    } else {
        arguments.text("MODEL", "FILE", path, help);
    }
    arguments.list("--source-root", "DIR", '\0', sourceRoots,
                   "Where to look for the source files that the model names");
    arguments.text("--provenance-from", "ORIGINAL", original,
                   "Borrow source lines from the model that this was made from");
}

void checkSourceRoots(const std::vector<std::string>& roots) {
    for (const std::string& root : roots) {
        std::error_code ignored;
        if (!std::filesystem::is_directory(root, ignored))
            fail(fmt::format("--source-root {} is not a folder", quote(root)), "check the path");
    }
}

Model ModelFlags::open(Progress& progress) const {
    checkSourceRoots(sourceRoots);
    showStage("opening the model");
    Model model = openModel(path, {sourceRoots, &progress});
    if (!original.empty()) printNote(describeLending(lendProvenance(model, original, &progress), original));
    printWarnings(model.warnings);
    showStage("analysing the graph");
    return model;
}

void WeightFlag::declare(Arguments& arguments) {
    arguments.text("--weights", "full|hashes", kept, "What a trace keeps of the weights (default: full)");
}

WeightStorage WeightFlag::storage() const {
    if (kept != "full" && kept != "hashes")
        fail(fmt::format("--weights cannot be {}", quote(kept)),
             suggestSpelling(kept, {"full", "hashes"}, "use full or hashes"));
    return kept == "full" ? WeightStorage::Full : WeightStorage::Hashes;
}

void SizeFlags::declare(Arguments& arguments) {
    declareSizes(arguments, inputs);
}

SizedTypes SizeFlags::size(const Model& model, Progress& progress) const {
    SizedTypes sized = sizeTypes(model, inputs, &progress);
    printWarnings(sized.warnings);
    for (const std::string& note : sized.notes) printNote(note);
    return sized;
}

const Trace* traceOfSizes(const Model& model, const GraphTypes& types, std::string_view unused) {
    if (!model.trace) return nullptr;
    for (const ValueId input : model.trace->graph->main().inputs) {
        const ObservedValue* seen = findValue(*model.trace, input);
        if (seen == nullptr || !types[input].isTensor() || types[input].fixedShape() == seen->shape) continue;
        printNote(fmt::format("the trace's run had other input shapes, so {} are not used", unused));
        return nullptr;
    }
    return model.trace.get();
}

void declareInputFlags(Arguments& arguments, InputOptions& inputs, std::uint64_t& seed, std::string& savedInputs,
                       int& threads) {
    declareSizes(arguments, inputs);
    arguments.list("--val-range", "[NAME:][LOW,HIGH]", '[', inputs.valueRanges, "The range of generated inputs");
    arguments.number("--seed", seed, "Seeds generated inputs and random ops (default: 0)");
    arguments.text("--save-inputs", "F.npz", savedInputs, "Keep the inputs");
    arguments.count("--threads", threads, 1024, "Default: the cores available");
}

void RunFlags::declare(Arguments& arguments) {
    arguments.text("--backend", "NAME", backend_, "A name from `opscope backends`, or a plugin's path");
    arguments.list("--backend-option", "KEY=VALUE", '=', backendOptions_, "An option for the backend");
    declareInputFlags(arguments, inputs_, seed_, savedInputs_, threads_);
    arguments.seconds("--timeout", timeout_, "Stop a backend that makes no progress for this long");
    arguments.text("--trace", "F.opscope", tracePath_,
                   "Keep the run as a trace, for `opscope view`; or as F.json, for Perfetto");
    weights_.declare(arguments);
}

InputOptions RunFlags::inputs() const {
    InputOptions options = inputs_;
    options.seed = seed_ == kNoSeed ? 0 : seed_;
    return options;
}

bool RunFlags::generatesOnPurpose() const {
    return seed_ != kNoSeed || !inputs_.valueRanges.empty();
}

std::vector<std::string> RunFlags::filesRead(const Model& model) const {
    std::vector<std::string> arguments = inputs_.files;
    if (!backend_.empty() && backend_ != kReferenceBackend) arguments.push_back(findPlugin(backend_));
    return filesOf(model, arguments);
}

Feeds RunFlags::prepare(const Model& model) const {
    requireRunnable(*model.graph);
    showStage("preparing the inputs");
    PreparedInputs prepared = prepareInputs(model, inputs());
    announce(model, prepared);
    return std::move(prepared.feeds);
}

void RunFlags::announce(const Model& model, const PreparedInputs& prepared) const {
    announceInputs(model, prepared, inputs().seed, savedInputs_);
}

void announceInputs(const Model& model, const PreparedInputs& prepared, std::uint64_t seed,
                    const std::string& savedInputs) {
    printWarnings(prepared.warnings);
    std::vector<std::string> generated;
    for (const ValueId input : prepared.generated) generated.push_back(labelOf(*model.graph, input));
    if (!generated.empty()) printNote(fmt::format("generated {} with seed {}", listOf(generated), seed));
    for (const std::string& note : prepared.notes) printNote(note);
    if (!savedInputs.empty()) {
        std::vector<NamedTensor> tensors;
        for (const auto& [value, datum] : prepared.feeds) {
            if (datum.tensor) tensors.push_back({labelOf(*model.graph, value), datum.tensor});
        }
        showStage("writing the inputs");
        writeNpz(savedInputs, tensors);
    }
}

RunOptions RunFlags::options(const std::string& defaultBackend, Progress& progress) const {
    RunOptions options{.backend = backend_.empty() ? defaultBackend : backend_,
                       .threads = threads_,
                       .seed = inputs().seed,
                       .progress = &progress};
    if (options.backend != kReferenceBackend) findPlugin(options.backend);
    weights_.storage();
    for (const std::string& option : backendOptions_) {
        const std::size_t equals = option.find('=');
        if (equals == std::string::npos)
            fail(fmt::format("--backend-option {} has no value", quote(option)), "write KEY=VALUE");
        options.backendOptions.push_back({option.substr(0, equals), option.substr(equals + 1)});
    }
    return options;
}

Trace RunFlags::run(const Model& model, const Feeds& feeds, const RunOptions& options) {
    WorkerOptions worker{.timeoutSeconds = timeout_};
    if (const Destination to = destinationOf(tracePath_); !tracePath_.empty() && !to.stream && partialPath_.empty()) {
        worker.tracePath = partialPath_ = freePartialPath(to.path);
        worker.provisional = true;
        setPartialTrace(partialPath_);
    }
    Trace trace = runInWorker(model, feeds, options, worker);
    if (const std::optional<Diagnostic> warning = unrecordedTrips(trace); warning && options.record != Record::Nothing)
        printWarnings({*warning});
    return trace;
}

void RunFlags::saveTraceIfAsked(const Trace& trace, const Model& model) const {
    if (tracePath_.empty()) return;
    // A run that was refused before any node, as for a misspelt option, is not worth an earlier trace.
    const RunInfo& run = trace.run.value();
    const bool refused = run.outcome == Outcome::Failed && trace.kernels.empty() && !run.failure.node;
    showStage("writing the trace");
    if (!refused && tracePath_.ends_with(".json")) {
        saveTraceEvents(trace, typesOfRun(trace), tracePath_, {weights_.storage() == WeightStorage::Full});
    } else if (!refused) {
        saveTrace(trace, tracePath_, {weights_.storage(), model.sources});
    }
    setPartialTrace({});
    std::error_code ignored;
    std::filesystem::remove(partialPath_, ignored);  // The trace holds it open.
}

std::vector<std::string> filesOf(const Model& model, const std::vector<std::string>& arguments) {
    std::vector<std::string> files = model.sideFiles;
    files.push_back(model.path);
    for (const std::string& argument : arguments) {
        files.push_back(argument);
        for (std::size_t at = argument.find('='); at != std::string::npos; at = argument.find('=', at + 1))
            files.push_back(argument.substr(at + 1));
    }
    return files;
}

void checkOutputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs) {
    checkDestinations(outputs, inputs);
    for (const std::string& output : outputs) keepResultsOutOf(output);
}

}  // namespace opscope::cli
