#include "run/run_request.h"

#include <fmt/core.h>

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <opscope/analysis/compare/compare.h>
#include <opscope/base/text.h>
#include <opscope/load/inputs.h>
#include <opscope/runtime/worker.h>

#include "shell/document.h"
#include "shell/programs.h"

namespace opscope::viewer {
namespace {

RunOptions runOptionsOf(const RunRequest& request, Progress& progress) {
    RunOptions options{
        .backend = request.backend, .record = request.record, .seed = request.seed, .progress = &progress};
    if (options.backend != kReferenceBackend) findPlugin(options.backend);
    for (const std::string_view option : split(request.backendOptions, ' ')) {
        if (option.empty()) continue;
        const std::size_t equals = option.find('=');
        if (equals == std::string_view::npos) {
            fail(fmt::format("the backend option {} has no value", quote(option)), "write key=value");
        }
        options.backendOptions.push_back(
            {std::string(option.substr(0, equals)), std::string(option.substr(equals + 1))});
    }
    return options;
}

PreparedInputs inputsOf(Model model, const RunRequest& request) {
    if (request.source == InputSource::Trace) return prepareInputs(model, {});
    model.trace = nullptr;  // Its inputs would take the place of generated ones.
    InputOptions options{.seed = request.seed};
    if (request.source == InputSource::File) {
        options.files.push_back(request.inputsFile);
    } else {
        for (const auto& [name, size] : request.dims) options.dims.push_back(name + '=' + size);
        for (const auto& [name, sizes] : request.shapes) options.shapes.push_back(name + ":[" + sizes + ']');
    }
    return prepareInputs(model, options);
}

std::string accountOf(const RunRequest& request, const RunInfo& run, const PreparedInputs& inputs,
                      const std::vector<std::string>& notes) {
    std::string text = fmt::format("{} on {}", request.compare ? "Compared" : "Ran", printable(run.backend));
    if (run.outcome != Outcome::Finished) {
        text = fmt::format("The run on {} did not finish", printable(run.backend));
    } else if (!request.compare) {
        text += fmt::format(" in {:.2f} ms, with no warm-up", medianMilliseconds(run));
    }
    if (run.backend != kReferenceBackend && !run.fallbackNodes.empty()) {
        text += fmt::format("; {} ran on the reference", countOf(run.fallbackNodes.size(), "node"));
    }
    if (!inputs.generated.empty()) {
        text += fmt::format("; {} generated with seed {}", countOf(inputs.generated.size(), "input"),
                            request.source == InputSource::Trace ? 0 : request.seed);
    }
    for (const std::string& note : inputs.notes) text += "; " + note;
    for (const Diagnostic& warning : inputs.warnings) text += "; " + warning.cause;
    for (const std::string& note : notes) text += "; " + note;
    return text + '.';
}

}  // namespace

std::vector<BackendStatus> askForBackends(const std::string& programFolder, Progress& progress) {
    const std::string report = outputOf(programFolder + "/opscope", {"backends", "--json"}, progress);
    const QJsonArray entries = QJsonDocument::fromJson(QByteArray::fromStdString(report))["backends"].toArray();
    if (entries.isEmpty()) fail("cannot read the list of backends", "see what `opscope backends` prints");
    std::vector<BackendStatus> backends;
    for (const auto& entry : entries) {
        const QJsonObject backend = entry.toObject();
        const auto text = [&](const char* key) { return backend[QLatin1String(key)].toString().toStdString(); };
        backends.push_back(
            {text("name"), text("path"), text("version"), backend["available"].toBool(), text("reason")});
    }
    return backends;
}

RunResult performRun(Model model, const RunRequest& request, const std::string& programFolder, Progress& progress) {
    const RunOptions options = runOptionsOf(request, progress);
    requireRunnable(*model.graph);
    const PreparedInputs inputs = inputsOf(model, request);

    const auto run = [&](const RunOptions& chosen) {
        return runInWorker(model, inputs.feeds, chosen, {.program = programFolder + "/opscope"});
    };
    BackendComparison result = request.compare ? compareBackend(run, options) : BackendComparison{run(options)};
    const auto trace = std::make_shared<const Trace>(std::move(result.trace));
    model.trace = trace;

    const RunInfo& info = trace->run.value();
    if (info.outcome == Outcome::Failed && info.runningNodes.empty() && !info.failure.node) throw Error(info.failure);
    if (request.compare && info.outcome == Outcome::Finished && trace->judgements.empty()) {
        fail("nothing was checked: the reference computed every value itself",
             "choose a backend that takes these ops and element types");
    }
    return {makeDocument(std::move(model), &progress), accountOf(request, info, inputs, result.notes)};
}

}  // namespace opscope::viewer
