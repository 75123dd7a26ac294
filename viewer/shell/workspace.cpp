#include "shell/workspace.h"

#include <opscope/analysis/diff/lend_provenance.h>
#include <opscope/ir/describe.h>

#include "shell/document.h"
#include "shell/page.h"
#include "shell/theme.h"

namespace opscope::viewer {

Workspace::Workspace(std::vector<std::string> sourceRoots) : sourceRoots_(std::move(sourceRoots)) {}

void Workspace::open(const std::string& path, const std::string& node) {
    using Opened = std::pair<std::shared_ptr<const Document>, Selection>;
    opening_.start(
        tr("Opening %1").arg(display(path)),
        [path, node, roots = sourceRoots_, original = originalOf(path)](Progress& progress) {
            Model model = openModel(path, {.sourceRoots = roots, .progress = &progress});
            if (!original.empty()) lendProvenance(model, original, &progress);
            auto document = makeDocument(std::move(model), &progress);
            const Selection first{.node = node.empty() ? document->finding.node : findNode(document->graph(), node)};
            return Opened(std::move(document), first);
        },
        [this](Opened opened) { setDocument(std::move(opened.first), opened.second); });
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
