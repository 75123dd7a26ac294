#pragma once

#include <memory>
#include <optional>

#include "shell/jobs.h"
#include "shell/page.h"
#include "tensor/tensor_list.h"

class QLabel;
class QLineEdit;

namespace opscope::viewer {

class TensorPanel;

/// The tensors of the selection and of the whole document, beside the one that is being looked at.
class TensorPage final : public Page {
public:
    TensorPage(Workspace& workspace, QWidget* parent);
    QList<QAction*> viewActions() const override;

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeLists();
    void catchUp();
    void followSelection();
    void filter();
    void choose(const TensorEntry& entry);

    Workspace& workspace_;
    std::shared_ptr<const Tensors> tensors_;
    std::optional<TensorEntry> current_;
    std::optional<std::size_t> requested_;  // A judgement whose tensor to show, once the tensors are listed.
    bool behind_ = true;                    // The workspace has changed since the page last followed it.

    QLabel* offeredTitle_ = nullptr;
    TensorList* offered_ = nullptr;
    QLabel* allTitle_ = nullptr;
    QLineEdit* filter_ = nullptr;
    TensorList* all_ = nullptr;
    TensorPanel* panel_ = nullptr;
    Job listing_;
    Job filtering_;
};

}  // namespace opscope::viewer
