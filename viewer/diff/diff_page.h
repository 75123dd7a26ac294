#pragma once

#include "diff/model_diff.h"
#include "shell/jobs.h"
#include "shell/page.h"

class QLabel;
class QStackedWidget;
class QTreeView;

namespace opscope::viewer {

class ChangeList;
class DiffHeadline;
class LinkedGraphs;
class PairPane;

/// The document, A, against another model, B, which only this page knows of.
class DiffPage final : public Page {
    Q_OBJECT
public:
    DiffPage(Workspace& workspace, QWidget* parent);
    QList<QAction*> viewActions() const override { return actions(); }

    /// Opens `path` as B in the background, or once there is a document. On failure, what was shown stays.
    void compareWith(const std::string& path);
    void askForOther();

signals:
    void otherChosen();

private:
    enum class Start : std::uint8_t { FirstChange, Selection };

    QWidget* makeEmptyState();
    QWidget* makeBody();
    void addActions();
    void followDocument();
    void followSelection();
    void compute(const std::string& path, Start start);
    void setDiff(std::shared_ptr<const ModelDiff> models);
    void goTo(std::size_t stop);
    void step(bool forward);
    void reveal(const SelectedPair& pair, std::optional<std::size_t> stop);
    void describe(const SelectedPair& pair, std::optional<std::size_t> stop);

    Workspace& workspace_;
    Job comparing_;
    Job describing_;
    std::string otherPath_;
    bool hadDocument_ = false;
    std::shared_ptr<const ModelDiff> models_;
    SelectedPair pair_;
    std::optional<std::size_t> stop_;  // The last one visited, from which next and previous go on.
    bool describingPair_ = false;      // While set, changes of selection are this page's own.
    QStackedWidget* states_ = nullptr;
    QLabel* invitation_ = nullptr;
    DiffHeadline* headline_ = nullptr;
    QLabel* position_ = nullptr;
    QList<QAction*> steps_;
    ChangeList* changes_ = nullptr;
    QTreeView* list_ = nullptr;
    LinkedGraphs* graphs_ = nullptr;
    PairPane* pane_ = nullptr;
};

}  // namespace opscope::viewer
