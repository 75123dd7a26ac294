#pragma once

#include <functional>
#include <memory>

#include <QTableView>

#include <opscope/analysis/tensor_view.h>

namespace opscope::viewer {

/// The exact elements of the plane that holds a slice's current element. Only those in view are read.
class ValueTable final : public QTableView {
public:
    explicit ValueTable(QWidget* parent);

    /// With no summary, the table is empty.
    void present(const std::shared_ptr<const TensorSummary>& summary, const Slice& slice);

    std::function<void(std::size_t position)> picked;

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    class Model;
    void fitColumns();

    Model* model_;
    int textWidth_ = 1;
    bool presenting_ = false;
};

}  // namespace opscope::viewer
