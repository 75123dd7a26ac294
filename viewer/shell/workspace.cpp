#include "shell/workspace.h"

#include <opscope/ir/describe.h>

#include "shell/document.h"
#include "shell/files_read.h"
#include "shell/page.h"
#include "shell/theme.h"

namespace opscope::viewer {

Workspace::Workspace(std::vector<std::string> sourceRoots) : sourceRoots_(std::move(sourceRoots)) {}

void Workspace::open(const std::string& path, const std::string& node) {
    using Opened = std::pair<OpenedDocument, Selection>;
    opening_.start(
        tr("Opening %1").arg(display(path)),
        [path, node, roots = sourceRoots_, original = originalOf(path)](Progress& progress) {
            OpenedDocument opened = openDocument(path, roots, original, progress);
            const Document& document = *opened.document;
            const Selection first{.node = node.empty() ? document.finding.node : findNode(document.graph(), node)};
            return Opened(std::move(opened), first);
        },
        [this](Opened opened) {
            FilesRead::of(jobs_).noteOpened(opened.first);
            setDocument(std::move(opened.first.document), opened.second);
        });
}

void Workspace::setDocument(std::shared_ptr<const Document> document, const Selection& selection) {
    adopt(std::move(document), selection, false);
}

void Workspace::replaceDocument(std::shared_ptr<const Document> document, const Selection& selection) {
    adopt(std::move(document), selection, document_ != nullptr);
}

void Workspace::adopt(std::shared_ptr<const Document> document, const Selection& selection, bool sameModel) {
    replacedSameModel_ = sameModel;
    document_ = std::move(document);
    selection_ = selection;
    if (!sameModel) FilesRead::of(jobs_).forgetRoles();
    emit documentChanged();
    emit selectionChanged();
}

void Workspace::select(const Selection& selection) {
    if (selection == selection_) return;
    selection_ = selection;
    emit selectionChanged();
}

void Workspace::reveal(const Selection& selection) {
    select(selection);
    emit revealRequested();
}

void Workspace::requestPage(std::string_view name) {
    emit pageRequested(findPage(name));
}

}  // namespace opscope::viewer
