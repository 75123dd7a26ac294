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
    void findLine(std::uint32_t line);
    void editSource();
    StackId frameToShow(const Origin& origin) const;
    void showFrame(StackId frame);
    void showSource(const SourceLocation& location, const SourceText* text);

    Workspace& workspace_;
    Job describing_;
    Job reading_;
    bool inferred_ = false;
    SourceLocation shown_;
    SourceLocation clicked_;  // A line whose nodes are being visited: the pane stays on it while it is in their stacks.
    std::string path_;        // Of the shown file on this machine, if it was found.
    QWidget* edit_ = nullptr;
    RowView* inspector_ = nullptr;
    RowView* provenance_ = nullptr;
    QWidget* sourcePane_ = nullptr;
    QLabel* sourceTitle_ = nullptr;
    QLabel* sourceNote_ = nullptr;
    SourceView* source_ = nullptr;
};

}  // namespace opscope::viewer
