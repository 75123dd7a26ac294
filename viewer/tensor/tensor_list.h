#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <QListView>

#include <opscope/analysis/tensor_catalogue.h>

namespace opscope::viewer {

struct Document;

/// A catalogue with the document that it points into.
struct Tensors {
    std::shared_ptr<const Document> document;
    TensorCatalogue catalogue;
};

/// Tensors by name, each with its type and origin on a second line.
class TensorList final : public QListView {
public:
    static constexpr int kRowHeight = 38;

    explicit TensorList(QWidget* parent);
    void present(std::shared_ptr<const Tensors> tensors, std::vector<TensorEntry> entries);

    /// Makes the entry current, or none if it is not listed. `picked` is not called.
    void mark(const std::optional<TensorEntry>& entry);

    std::function<void(const TensorEntry&)> picked;

protected:
    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;

private:
    struct Model;
    void pick(int row);

    Model* model_;
    bool marking_ = false;
};

}  // namespace opscope::viewer
