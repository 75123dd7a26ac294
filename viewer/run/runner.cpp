#include "run/runner.h"

#include <filesystem>

#include <opscope/base/result.h>
#include <opscope/base/text.h>
#include <opscope/trace/trace_file.h>

#include "run/run_dialog.h"
#include "shell/choose_file.h"
#include "shell/document.h"
#include "shell/message_bar.h"
#include "shell/reloader.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

void writeTrace(const Model& model, const std::string& path) {
    std::vector<std::string> sources = model.sideFiles;
    sources.push_back(model.path);
    for (const std::string& source : sources) {
        std::error_code ignored;
        if (std::filesystem::equivalent(path, source, ignored)) {
            fail("writing " + quote(path) + " would destroy a file that this window reads", "choose another name");
        }
    }
    saveTrace(model.trace ? *model.trace : Trace{model.graph}, path, {.sources = model.sources});
}

}  // namespace

Runner::Runner(Workspace& workspace, const Reloader& reloader, MessageBar& notice, std::string programFolder)
    : workspace_(workspace),
      reloader_(reloader),
      notice_(notice),
      programFolder_(std::move(programFolder)),
      listing_(workspace.jobs()),
      running_(workspace.jobs()),
      saving_(workspace.jobs()) {
    connect(&workspace, &Workspace::documentChanged, this, &Runner::follow);
    connect(&workspace, &Workspace::comparisonRequested, this, [this] { ask(true); });
}

void Runner::follow() {
    running_.cancel();
    notice_.hide();
    if (workspace_.replacedSameModel()) return;
    last_.reset();
    if (dialog_) dialog_->reject();
}

void Runner::ask(bool compare) {
    if (!workspace_.document() || (dialog_ && dialog_->isVisible())) return;
    listing_.start(
        tr("Looking for backends"),
        [folder = programFolder_](Progress& progress) {
            return catching([&] { return askForBackends(folder, progress); });
        },
        [this, compare](Result<std::vector<BackendStatus>> backends) {
            if (backends) return showDialog(std::move(*backends), compare);
            // One plugin that crashes as it loads must not rule out the reference.
            emit workspace_.jobs().failed(backends.error());
            showDialog({{.name = kReferenceBackend, .available = true}}, compare);
        });
}

void Runner::showDialog(std::vector<BackendStatus> backends, bool compare) {
    const Model& model = workspace_.document()->model;
    RunRequest initial = last_.value_or(
        RunRequest{.source = model.trace && model.trace->run ? InputSource::Trace : InputSource::Generated});
    initial.compare = compare;
    auto* dialog = new RunDialog(model, std::move(backends), initial, notice_.window());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] { start(dialog->request()); });
    dialog_ = dialog;
    dialog->open();
}

void Runner::start(const RunRequest& request) {
    if (!workspace_.document()) return;
    last_ = request;
    // The worker opens the file for itself, and would run a model other than the one on screen.
    if (reloader_.stale()) {
        emit workspace_.jobs().failed({.cause = "the file has changed since it was opened",
                                       .place = printable(workspace_.document()->model.path),
                                       .remedy = "reload it with F5, then run again with F6"});
        return;
    }
    running_.start((request.compare ? tr("Comparing on %1") : tr("Running on %1")).arg(display(request.backend)),
                   [document = workspace_.document(), request, folder = programFolder_](Progress& progress) {
                       return performRun(document->model, request, folder, progress);
                   },
                   [this, compare = request.compare](RunResult result) {
                       showNewVersion(workspace_, std::move(result.document));
                       notice_.say(QString::fromStdString(result.account));
                       if (!compare) return;
                       if (const NodeId culprit = workspace_.document()->finding.node)
                           workspace_.reveal({.node = culprit});
                       workspace_.requestPage("compare");
                   });
}

void Runner::repeat() {
    if (!last_) return ask(false);
    start(RunRequest(*last_));
}

void Runner::askWhereToSave() {
    if (!workspace_.document()) return;
    const std::filesystem::path opened = workspace_.document()->model.path;
    // An example lies in a temporary folder, which is no place to keep anything.
    std::error_code ignored;
    const bool temporary = opened.string().starts_with(std::filesystem::temp_directory_path(ignored).string() + '/');
    const std::filesystem::path folder = temporary ? std::filesystem::current_path(ignored) : opened.parent_path();
    chooseFile(notice_.window(),
               {.title = tr("Save the trace"),
                .filter = tr("Traces (*.opscope)"),
                .start = (folder / opened.stem()).string() + "-run.opscope",
                .purpose = FilePurpose::Write,
                .suffix = QStringLiteral("opscope")},
               [this](const std::string& path) { saveTrace(path); });
}

void Runner::saveTrace(const std::string& path) {
    if (!workspace_.document()) return;
    saving_.start(
        tr("Saving %1").arg(display(path)),
        [document = workspace_.document(), path](Progress& /*progress*/) {
            writeTrace(document->model, path);
            return path;
        },
        [this](const std::string& saved) { notice_.say(tr("Saved %1.").arg(display(saved))); });
}

}  // namespace opscope::viewer
