#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "shell/jobs.h"
#include "shell/page.h"
#include "shell/selection.h"

class QCheckBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QTabBar;

namespace opscope::viewer {

class LifetimeChart;
class LiveCurve;
class LiveTable;
class MemoryPlan;

/// Where the memory goes: the peak, live bytes and lifetimes along the steps, and what is live at one of them.
class MemoryPage final : public Page {
public:
    MemoryPage(Workspace& workspace, QWidget* parent);
    QList<QAction*> viewActions() const override { return actions(); }

protected:
    void showEvent(QShowEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void makeActions();
    QWidget* makeHeadline();
    QWidget* makeList();
    void catchUp();
    void compute();
    void adopt(std::shared_ptr<const MemoryPlan> plan);
    void list();
    void followSelection();
    void markSelection();
    void moveCursor(std::size_t step);
    void pick(const Selection& selection, std::size_t step);
    void pickStep(std::ptrdiff_t step);

    Workspace& workspace_;
    std::shared_ptr<const MemoryPlan> plan_;  // Null, or of the workspace's document.
    std::string sizes_;                       // As last accepted. Empty leaves the choice to the analysis.
    std::size_t step_ = 0;
    Selection followed_;

    QLabel* title_ = nullptr;
    QFormLayout* facts_ = nullptr;
    QLabel* refusal_ = nullptr;
    QLineEdit* sizeField_ = nullptr;
    QCheckBox* aliasing_ = nullptr;
    QWidget* body_ = nullptr;
    LiveCurve* curve_ = nullptr;
    LifetimeChart* chart_ = nullptr;
    QTabBar* grouping_ = nullptr;
    LiveTable* table_ = nullptr;
    QAction* toPeak_ = nullptr;
    QAction* toGraph_ = nullptr;
    QAction* toSource_ = nullptr;
    Job planning_;
    Job listing_;
};

}  // namespace opscope::viewer
