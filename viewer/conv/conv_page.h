#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "shell/jobs.h"
#include "shell/page.h"

class QComboBox;
class QLabel;
class QTimer;

namespace opscope::conv {
struct ConvPlan;
}

namespace opscope::viewer {

class ConvGrids;
class PlanEditor;
class StepStrip;
struct ConvLayer;
struct ConvScene;

/// How a convolution becomes matrix products: the steps of its plan, element by element.
class ConvPage final : public Page {
public:
    ConvPage(Workspace& workspace, QWidget* parent);
    QList<QAction*> viewActions() const override { return actions(); }

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void makeActions();
    QWidget* makeHeadline();
    QWidget* makeBody();
    void catchUp();
    void showLayer(int index);
    void showPlan(const std::optional<conv::ConvPlan>& forced);
    void adopt(std::shared_ptr<const ConvScene> scene);
    void showNothing(const QString& why);
    void showStep(int step);
    void goTo(int step);
    void play(bool on);

    Workspace& workspace_;
    std::shared_ptr<const std::vector<ConvLayer>> layers_;  // Null, or of the workspace's document.
    int layer_ = -1;
    std::shared_ptr<const ConvScene> scene_;  // Null, or of that layer.

    QLabel* title_ = nullptr;
    QLabel* source_ = nullptr;
    QLabel* origin_ = nullptr;
    QLabel* sentence_ = nullptr;
    QLabel* empty_ = nullptr;
    QComboBox* chooser_ = nullptr;
    QWidget* body_ = nullptr;
    StepStrip* strip_ = nullptr;
    ConvGrids* grids_ = nullptr;
    PlanEditor* editor_ = nullptr;
    QAction* previous_ = nullptr;
    QAction* play_ = nullptr;
    QAction* next_ = nullptr;
    QTimer* player_ = nullptr;
    Job finding_;
    Job planning_;
};

}  // namespace opscope::viewer
