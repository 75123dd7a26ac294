#include "shell/reloader.h"

#include <sys/stat.h>

#include <opscope/analysis/diff/lend_provenance.h>

#include "shell/carry_selection.h"
#include "shell/document.h"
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
        [path = model.path, roots = model.sources.roots,
         original = workspace_.originalOf(model.path)](Progress& progress) {
            Model fresh = openModel(path, {.sourceRoots = roots, .progress = &progress});
            if (!original.empty()) lendProvenance(fresh, original, &progress);
            return makeDocument(std::move(fresh), &progress);
        },
        [this](std::shared_ptr<const Document> document) { showNewVersion(workspace_, std::move(document)); });
}

bool Reloader::stale() const {
    return workspace_.document() && readStamps() != opened_;
}

Reloader::Stamps Reloader::readStamps() const {
    const Model& model = workspace_.document()->model;
    std::vector<std::string> paths = model.sideFiles;
    paths.push_back(model.path);
    Stamps stamps;
    bool present = false;
    for (const std::string& path : paths) {
        struct stat file{};
        present = ::stat(path.c_str(), &file) == 0;
        stamps.insert(stamps.end(), {static_cast<std::int64_t>(file.st_ino), file.st_size, file.st_mtim.tv_sec,
                                     file.st_mtim.tv_nsec});
    }
    return present ? stamps : Stamps();  // The last path is the model's own; a model opens without its weights.
}

void Reloader::follow() {
    const std::shared_ptr<const Graph>& graph = workspace_.document()->model.graph;
    if (graph_.lock() == graph) return;  // A run's result: the file was not read again.
    reading_.cancel();
    graph_ = graph;
    opened_ = lastSeen_ = readStamps();
    poll_.start();
}

}  // namespace opscope::viewer
