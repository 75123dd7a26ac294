#pragma once

#include <array>
#include <functional>
#include <vector>

#include <QWidget>

#include <opscope/analysis/tensor_view.h>

class QComboBox;
class QGridLayout;
class QSpinBox;

namespace opscope::viewer {

/// Pickers for the axes of a slice, and a box for each coordinate of its current element.
class SliceControls final : public QWidget {
public:
    explicit SliceControls(QWidget* parent);
    void present(const Slice& slice);

    std::function<void(const Slice&)> edited;

private:
    void rebuild();

    Slice slice_;
    std::array<QComboBox*, 3> pickers_{};
    QGridLayout* indexLayout_;
    std::vector<QSpinBox*> indices_;
};

}  // namespace opscope::viewer
