#include "panes/side_panes.h"

#include <QBoxLayout>

#include <opscope/ir/source_finder.h>

#include "panes/row_view.h"
#include "panes/source_view.h"
#include "shell/document.h"
#include "shell/labels.h"
#include "shell/theme.h"
#include "shell/workspace.h"

namespace opscope::viewer {
namespace {

struct Description {
    Rows inspector;
    Rows beside;
    Origin origin;
};

}  // namespace

SidePanes::SidePanes(Workspace& workspace, QWidget* parent)
    : QSplitter(Qt::Vertical, parent),
      workspace_(workspace),
      describing_(workspace.jobs()),
      reading_(workspace.jobs()) {
    auto* lists = new QSplitter(this);
    inspector_ = new RowView(lists);
    inspector_->setObjectName("inspector");
    provenance_ = new RowView(lists);
    provenance_->setObjectName("provenance");
    addWidget(makeSourcePane());
    for (QSplitter* splitter : {static_cast<QSplitter*>(this), lists}) {
        splitter->setHandleWidth(1);
        splitter->setChildrenCollapsible(false);
    }
    lists->setSizes({330, 310});
    setSizes({600, 260});
    for (const RowView* view : {inspector_, provenance_}) connect(view, &RowView::followed, this, &SidePanes::follow);
    connect(&workspace, &Workspace::selectionChanged, this, &SidePanes::showSelection);
    connect(&workspace, &Workspace::documentChanged, this, [this] {
        // The old rows link to ids that the new document may lack.
        inspector_->setRows({});
        provenance_->setRows({});
        sourcePane_->hide();
    });
    if (workspace.document()) showSelection();
}

QWidget* SidePanes::makeSourcePane() {
    sourcePane_ = new QWidget;
    sourceTitle_ = new LineLabel(Qt::ElideLeft, sourcePane_);
    sourceTitle_->setObjectName("sourceTitle");
    sourceTitle_->setFont(textFont(12, true));
    sourceNote_ = plainLabel({}, sourcePane_, true);
    sourceNote_->setObjectName("sourceNote");
    sourceNote_->setWordWrap(true);
    sourceNote_->setMinimumWidth(1);
    source_ = new SourceView(sourcePane_);
    source_->setObjectName("source");

    auto* header = new QVBoxLayout;
    header->setContentsMargins(14, 10, 14, 8);
    header->setSpacing(4);
    header->addWidget(sourceTitle_);
    header->addWidget(sourceNote_);
    auto* column = new QVBoxLayout(sourcePane_);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(header);
    column->addWidget(source_, 1);
    return sourcePane_;
}

void SidePanes::showSelection() {
    reading_.cancel();
    describing_.start(
        tr("Inspecting"),
        [document = workspace_.document(), selection = workspace_.selection()](Progress& /*progress*/) {
            const bool single = selection.node || selection.value;
            return Description{inspectorRows(*document, selection),
                               single ? provenanceRows(*document, selection) : operatorRows(*document, selection),
                               originOf(*document, selection)};
        },
        [this](Description description) {
            inspector_->setRows(std::move(description.inspector));
            provenance_->setRows(std::move(description.beside));
            inferred_ = description.origin.inferred;
            showFrame(description.origin.userFrame);
        });
}

void SidePanes::follow(const Row& row) {
    if (row.frame != 0) {
        showFrame(row.frame);
    } else {
        workspace_.reveal(row.link);
    }
}

void SidePanes::showFrame(StackId frame) {
    provenance_->markFrame(frame);
    if (frame == 0) {
        sourcePane_->hide();
        return;
    }
    const SourceLocation location = workspace_.document()->provenance().location(frame);
    reading_.start(
        tr("Reading %1").arg(display(location.file)),
        [document = workspace_.document(), location](Progress& /*progress*/) {
            return readSource(location, document->provenance(), document->model.sources);
        },
        [this, location](const std::optional<SourceText>& text) { showSource(location, text ? &*text : nullptr); });
}

void SidePanes::showSource(const SourceLocation& location, const SourceText* text) {
    const QString place = display(location.file) + u':' + QString::number(location.line);
    sourceTitle_->setText(inferred_ ? tr("%1 (inferred)").arg(place) : place);
    const QString remedy = tr("Start the viewer with --source-root DIR, where DIR is the folder that holds it.");
    if (text == nullptr) {
        sourceNote_->setText(tr("This file was not found.\n%1").arg(remedy));
    } else if (text->path.empty()) {
        sourceNote_->setText(tr("Showing what was recorded: the file was not found, or has changed.\n%1").arg(remedy));
    } else {
        sourceNote_->clear();
    }
    sourceNote_->setHidden(sourceNote_->text().isEmpty());
    sourcePane_->show();
    source_->showSource(text != nullptr ? text->excerpt : SourceExcerpt(), location.line);
}

}  // namespace opscope::viewer
