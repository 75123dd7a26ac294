#include "picture/export_dialog.h"

#include <QFileDialog>

#include <opscope/base/destination.h>

#include "graph/graph_canvas.h"
#include "picture/picture.h"
#include "shell/document.h"
#include "shell/files_read.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

/// Holds the job of one export. It is a child of the window, which the pool outlives.
struct Export final : QObject {
    Export(QWidget& window, JobPool& pool) : QObject(&window), job(pool) {}
    Job job;
};

}  // namespace

void exportPicture(QWidget& window, Workspace& workspace, const std::string& path) {
    const std::shared_ptr<const Document> document = workspace.document();
    if (!document) return;
    const auto* canvas = window.findChild<GraphCanvas*>();
    const Scene* scene = canvas != nullptr ? canvas->scene() : nullptr;
    const OpenGroups open = scene != nullptr && scene->document == document ? scene->open : OpenGroups();
    const std::vector<std::string> read = FilesRead::of(workspace.jobs()).with(document->model);
    const auto write = [document, open, path, read](Progress& progress) {
        checkDestinations({path}, read);
        Drawing drawing = makeDrawing(document->model, {}, &progress);
        if (open.size() == drawing.open.size()) {
            drawing.open = open;
            drawing.mayClose = false;
        }
        savePicture(drawing, path, &progress);
        return true;
    };
    auto* task = new Export(window, workspace.jobs());
    task->job.start(QObject::tr("Exporting the picture"), write, [task](bool /*written*/) { task->deleteLater(); });
}

void askToExportPicture(QWidget& window, Workspace& workspace) {
    if (!workspace.document()) return;
    QFileDialog dialog(&window, QObject::tr("Export Picture"));
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setNameFilters({"SVG (*.svg)", "PNG (*.png)", "PDF (*.pdf)", "Graphviz (*.dot)"});
    dialog.setDefaultSuffix("svg");
    QObject::connect(&dialog, &QFileDialog::filterSelected,
                     [&](const QString& filter) { dialog.setDefaultSuffix(filter.right(4).left(3)); });
    dialog.selectFile(QFileInfo(QFile::decodeName(workspace.document()->model.path.c_str())).completeBaseName());
    if (dialog.exec() != QDialog::Accepted) return;
    exportPicture(window, workspace, QFile::encodeName(dialog.selectedFiles().value(0)).toStdString());
}

}  // namespace opscope::viewer
