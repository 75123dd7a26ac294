#include "panes/side_panes.h"

#include <QBoxLayout>
#include <QFile>
#include <QToolButton>

#include <opscope/analysis/search.h>
#include <opscope/ir/source_finder.h>

#include "panes/editor.h"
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

struct Reading {
    std::optional<SourceText> text;
    std::vector<std::uint32_t> linesWithNodes;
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
    lists->setSizes({300, 260});
    setSizes({600, 260});
    for (const RowView* view : {inspector_, provenance_}) connect(view, &RowView::followed, this, &SidePanes::follow);
    connect(&workspace, &Workspace::selectionChanged, this, &SidePanes::showSelection);
    connect(&workspace, &Workspace::sourceRequested, this, [this] {
        clicked_ = {};
        showSelection();
        const int share = height() / 2;
        if (sizes().back() < share) setSizes({height() - share, share});
    });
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

    connect(source_, &SourceView::lineClicked, this, &SidePanes::findLine);
    auto* edit = new QToolButton(sourcePane_);
    edit->setObjectName("openInEditor");
    edit->setText(tr("Open in editor"));
    connect(edit, &QToolButton::clicked, this, &SidePanes::editSource);
    edit_ = edit;

    auto* title = new QHBoxLayout;
    title->addWidget(sourceTitle_, 1);
    title->addWidget(edit);
    auto* header = new QVBoxLayout;
    header->setContentsMargins(14, 6, 8, 6);
    header->setSpacing(4);
    header->addLayout(title);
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
            const StackId frame = frameToShow(description.origin);
            if (workspace_.document()->provenance().frame(frame).line != clicked_.line) clicked_ = {};
            showFrame(frame);
        });
}

void SidePanes::follow(const Row& row) {
    if (row.frame != 0) {
        showFrame(row.frame);
    } else if (row.showsValues) {
        workspace_.select(row.link);
        workspace_.requestPage("tensor");
    } else {
        workspace_.reveal(row.link);
    }
}

void SidePanes::findLine(std::uint32_t line) {
    clicked_ = {.file = shown_.file, .line = line};
    workspace_.requestPage("graph");
    emit workspace_.searchRequested(QString::fromStdString(queryForLine(clicked_.file, line)));
    // The best match may be selected already, and then nothing else would move the mark.
    const Origin origin = originOf(*workspace_.document(), workspace_.selection());
    if (const StackId frame = frameToShow(origin); workspace_.document()->provenance().frame(frame).line == line)
        showFrame(frame);
}

void SidePanes::editSource() {
    try {
        openInEditor(QFile::decodeName(path_.c_str()), shown_.line);
    } catch (...) {
        emit workspace_.jobs().failed(currentDiagnostic());
    }
}

StackId SidePanes::frameToShow(const Origin& origin) const {
    const Provenance& provenance = workspace_.document()->provenance();
    for (StackId at = origin.stack; at != 0 && clicked_.isValid(); at = provenance.frame(at).caller) {
        const StackFrame& frame = provenance.frame(at);
        if (frame.line == clicked_.line && provenance.text(frame.file) == clicked_.file) return at;
    }
    return origin.userFrame;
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
            return Reading{readSource(location, document->provenance(), document->model.sources),
                           linesWithNodes(document->graph(), location.file)};
        },
        [this, location](Reading reading) {
            showSource(location, reading.text ? &*reading.text : nullptr);
            source_->setLinesWithNodes(std::move(reading.linesWithNodes));
        });
}

void SidePanes::showSource(const SourceLocation& location, const SourceText* text) {
    shown_ = location;
    path_ = text != nullptr ? text->path : std::string();
    edit_->setHidden(path_.empty());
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
