#include "shell/reloader.h"

#include "shell/carry_selection.h"
#include "shell/document.h"
#include "shell/files_read.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {

void showNewVersion(Workspace& workspace, std::shared_ptr<const Document> next) {
    Selection selection = carrySelection(workspace.selection(), *workspace.document(), *next);
    if (selection.empty()) selection.node = next->finding.node;
    workspace.replaceDocument(std::move(next), selection);
}

Reloader::Reloader(Workspace& workspace, std::function<void()> noticed)
    : workspace_(workspace), reading_(workspace.jobs()) {
    poll_.setInterval(1000);
    poll_.callOnTimeout([this, noticed = std::move(noticed)] {
        const Stamps now = readStamps();
        // While a file is missing, there is nothing to reload.
        if (!now.empty() && std::exchange(lastSeen_, now) != now) noticed();
    });
    QObject::connect(&workspace, &Workspace::documentChanged, &poll_, [this] { follow(); });
    if (workspace.document()) follow();
}

void Reloader::reload() {
    if (!workspace_.document()) return;
    const Model& model = workspace_.document()->model;
    reading_.start(
        QObject::tr("Reloading %1").arg(display(model.path)),
        [path = model.path, roots = model.sources.roots, original = workspace_.originalOf(model.path)](
            Progress& progress) { return openDocument(path, roots, original, progress); },
        [this](OpenedDocument opened) {
            FilesRead::of(workspace_.jobs()).noteOpened(opened);
            showNewVersion(workspace_, std::move(opened.document));
        });
}

bool Reloader::stale() const {
    return workspace_.document() && readStamps() != opened_;
}

Reloader::Stamps Reloader::readStamps() const {
    return stampsOf(workspace_.document()->model);
}

void Reloader::follow() {
    const std::shared_ptr<const Graph>& graph = workspace_.document()->model.graph;
    if (graph_.lock() == graph) return;  // A run's result: the file was not read again.
    reading_.cancel();
    graph_ = graph;
    opened_ = lastSeen_ = FilesRead::of(workspace_.jobs()).stampsWhenOpened(workspace_.document()->model);
    poll_.start();
}

}  // namespace opscope::viewer
