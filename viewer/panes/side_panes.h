#pragma once

#include <QSplitter>

#include <opscope/ir/provenance.h>

#include "shell/jobs.h"

class QLabel;

namespace opscope {
struct SourceText;
}

namespace opscope::viewer {

class RowView;
class SourceView;
class Workspace;
struct Row;

/// The inspector, the provenance chain and the source file, which follow the selection on every page.
class SidePanes final : public QSplitter {
public:
    SidePanes(Workspace& workspace, QWidget* parent);

private:
    QWidget* makeSourcePane();
    void showSelection();
    void follow(const Row& row);
    void showFrame(StackId frame);
    void showSource(const SourceLocation& location, const SourceText* text);

    Workspace& workspace_;
    Job describing_;
    Job reading_;
    bool inferred_ = false;
    RowView* inspector_ = nullptr;
    RowView* provenance_ = nullptr;
    QWidget* sourcePane_ = nullptr;
    QLabel* sourceTitle_ = nullptr;
    QLabel* sourceNote_ = nullptr;
    SourceView* source_ = nullptr;
};

}  // namespace opscope::viewer
