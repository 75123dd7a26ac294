#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "shell/jobs.h"
#include "shell/page.h"

class QLabel;
class QLineEdit;

namespace opscope::viewer {

class AnswerView;
class ErrorPlot;
class Findings;
class JudgementTable;

/// What a comparison found: the answer, the errors along execution order, and a table of the judged values.
class ComparePage final : public Page {
public:
    ComparePage(Workspace& workspace, QWidget* parent);
    QList<QAction*> viewActions() const override { return actions(); }

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeInvitation();
    QWidget* makeList();
    void makeActions();
    void catchUp();
    void adopt(std::shared_ptr<const Findings> findings);
    void list(bool toTop = false);
    void followSelection();
    void pick(std::size_t judgement);
    void stepToFault(bool forward);

    Workspace& workspace_;
    std::shared_ptr<const Findings> findings_;  // Null, or of the workspace's document.
    std::optional<std::size_t> current_;

    QWidget* invitation_ = nullptr;
    QLabel* invitationTitle_ = nullptr;
    AnswerView* answer_ = nullptr;
    QWidget* body_ = nullptr;
    ErrorPlot* plot_ = nullptr;
    QLineEdit* filter_ = nullptr;
    QLabel* count_ = nullptr;
    JudgementTable* table_ = nullptr;
    QAction* toGraph_ = nullptr;
    QAction* toSource_ = nullptr;
    QAction* toDifference_ = nullptr;
    Job reading_;
    Job listing_;
};

}  // namespace opscope::viewer
