#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <QWidget>

#include "tensor/heat_map.h"
#include "tensor/tensor_list.h"

class QComboBox;
class QLabel;

namespace opscope::viewer {

class SliceControls;
class SummaryView;
class ValueTable;

/// All that is shown of one tensor. It loads the elements, and the reference's if a backend computed them.
class TensorPanel final : public QWidget {
public:
    TensorPanel(JobPool& jobs, QWidget* parent);

    void present(const std::shared_ptr<const Tensors>& tensors, const TensorEntry& entry);

    /// Whether some of the loading is still to do, or was cancelled.
    bool unfinished() const { return unfinished_; }

    /// Shows `text` in place of a tensor.
    void presentNothing(const QString& title, const QString& text);

    /// Writes the whole of the active layer as .npy, in a job.
    void save(const QString& path);

private:
    QWidget* makeHeader();
    void makeActions();
    void adopt(const TensorEntry& entry, const std::shared_ptr<const TensorSummary>& summary);
    void compare(const std::shared_ptr<const Tensors>& tensors, const TensorEntry& entry);
    void setLayers(std::vector<Layer> layers, int active);

    void showNote(const QString& text);
    void moveTo(std::optional<std::size_t> position);
    void refresh();
    void readOut(std::size_t position);
    void askWhereToSave();
    std::optional<std::size_t> firstNonFinite() const;

    std::shared_ptr<const Document> document_;  // That the layers are from.
    std::vector<Layer> layers_;
    int active_ = 0;
    bool unfinished_ = false;
    Slice slice_;

    QLabel* title_ = nullptr;
    QLabel* detail_ = nullptr;
    QLabel* note_ = nullptr;
    QLabel* message_ = nullptr;
    QLabel* readout_ = nullptr;
    QComboBox* layerPicker_ = nullptr;
    QAction* toNan_ = nullptr;
    QAction* toLargest_ = nullptr;
    QAction* save_ = nullptr;
    QWidget* toolbar_ = nullptr;
    QWidget* body_ = nullptr;
    SummaryView* summary_ = nullptr;
    SliceControls* controls_ = nullptr;
    HeatMap* map_ = nullptr;
    ValueTable* table_ = nullptr;
    Job loading_;
    JobPool& jobs_;
    std::vector<std::unique_ptr<Job>> saving_;  // One each, so that no save cancels another.
};

}  // namespace opscope::viewer
