#include "run/runner.h"

#include <filesystem>

#include <QMessageBox>

#include <opscope/base/destination.h>
#include <opscope/base/result.h>
#include <opscope/base/text.h>
#include <opscope/trace/trace_file.h>

#include "run/run_dialog.h"
#include "shell/choose_file.h"
#include "shell/document.h"
#include "shell/files_read.h"
#include "shell/message_bar.h"
#include "shell/reloader.h"
#include "shell/workspace.h"

namespace opscope::viewer {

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
    if (request.source == InputSource::File)
        FilesRead::of(workspace_.jobs()).note(FileRole::RunInputs, {request.inputsFile});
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
                       unsaved_ = result.document;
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

void Runner::askWhereToSave(const std::function<void()>& then) {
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
               [this, then](const std::string& path) { saveTrace(path, then); });
}

void Runner::saveTrace(const std::string& path, const std::function<void()>& then) {
    const std::shared_ptr<const Document> document = workspace_.document();
    if (!document) return;
    saving_.start(
        tr("Saving %1").arg(display(path)),
        [document, path, read = FilesRead::of(workspace_.jobs()).with(document->model)](Progress& /*progress*/) {
            const Model& model = document->model;
            checkDestinations({path}, read);
            opscope::saveTrace(model.trace ? *model.trace : Trace{model.graph}, path, {.sources = model.sources});
            return path;
        },
        [this, document, then](const std::string& saved) {
            if (unsaved_.lock() == document) unsaved_.reset();
            notice_.say(tr("Saved %1.").arg(display(saved)));
            if (then) then();
        });
}

bool Runner::unsaved() const {
    return workspace_.document() && unsaved_.lock() == workspace_.document();
}

void Runner::askBeforeLosingRun(const std::function<void()>& proceed) {
    if (!unsaved()) return proceed();
    auto* question =
        new QMessageBox(QMessageBox::NoIcon, tr("Unsaved run"), tr("This run is not saved. Save its trace first?"),
                        QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, notice_.window());
    question->setObjectName("unsavedRun");
    question->setAttribute(Qt::WA_DeleteOnClose);
    connect(question, &QDialog::finished, this, [this, proceed](int answer) {
        // Another run may finish while this one is being saved.
        if (answer == QMessageBox::Save) askWhereToSave([this, proceed] { askBeforeLosingRun(proceed); });
        if (answer != QMessageBox::Discard) return;
        unsaved_.reset();
        proceed();
    });
    question->open();
}

}  // namespace opscope::viewer
