#include "tensor/slice_controls.h"

#include <algorithm>
#include <limits>

#include <QBoxLayout>
#include <QComboBox>
#include <QGridLayout>
#include <QSpinBox>

#include "shell/labels.h"

namespace opscope::viewer {
namespace {

constexpr int Slice::* kRoles[] = {&Slice::rowAxis, &Slice::columnAxis, &Slice::gridAxis};
constexpr int kIndicesAcross = 6;
constexpr int kLabelWidth = 38;

int narrowed(std::int64_t index) {
    return static_cast<int>(std::clamp<std::int64_t>(index, 0, std::numeric_limits<int>::max()));
}

}  // namespace

SliceControls::SliceControls(QWidget* parent) : QWidget(parent), indexLayout_(new QGridLayout) {
    auto* axes = new QHBoxLayout;
    const QString names[] = {tr("Rows"), tr("Columns"), tr("Grid")};
    for (std::size_t role = 0; role < pickers_.size(); ++role) {
        QComboBox* picker = pickers_[role] = new QComboBox(this);
        picker->setObjectName("axis" + std::to_string(role));
        picker->setAccessibleName(names[role]);
        picker->setSizeAdjustPolicy(QComboBox::AdjustToContents);
        QLabel* label = plainLabel(names[role], this, true);
        if (role == 0) label->setMinimumWidth(kLabelWidth);
        axes->addWidget(label);
        axes->addWidget(picker);
        axes->addSpacing(6);
        connect(picker, &QComboBox::activated, this, [this, role](int item) {
            Slice slice = slice_;
            slice.assign(kRoles[role], item - 1);
            edited(slice);
        });
    }
    axes->addStretch();
    indexLayout_->addWidget(plainLabel(tr("Index"), this, true), 0, 0);
    indexLayout_->setColumnMinimumWidth(0, kLabelWidth);
    indexLayout_->setColumnStretch(kIndicesAcross + 1, 1);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(6);
    column->addLayout(axes);
    column->addLayout(indexLayout_);
}

void SliceControls::present(const Slice& slice) {
    const bool reshaped = slice.shape != slice_.shape;
    slice_ = slice;
    if (reshaped) rebuild();
    for (std::size_t role = 0; role < pickers_.size(); ++role) pickers_[role]->setCurrentIndex(slice.*kRoles[role] + 1);
    for (std::size_t axis = 0; axis < indices_.size(); ++axis) {
        const QSignalBlocker quiet(indices_[axis]);
        const int index = narrowed(slice.index[axis]);
        if (indices_[axis]->value() != index) indices_[axis]->setValue(index);
    }
}

void SliceControls::rebuild() {
    qDeleteAll(std::exchange(indices_, {}));
    QStringList items{tr("none")};
    for (int axis = 0; axis < std::ssize(slice_.shape); ++axis) {
        items << tr("axis %1 (%2)").arg(axis).arg(slice_.shape[axis]);
        QSpinBox* box = indices_.emplace_back(new QSpinBox(this));
        box->setObjectName("index" + std::to_string(axis));
        box->setToolTip(items.back());
        box->setMinimumWidth(58);
        box->setRange(0, narrowed(slice_.shape[axis] - 1));
        box->setEnabled(slice_.shape[axis] > 1);
        indexLayout_->addWidget(box, axis / kIndicesAcross, 1 + axis % kIndicesAcross);
        box->show();
        connect(box, &QSpinBox::valueChanged, this, [this, axis](int index) {
            Slice slice = slice_;
            slice.index[axis] = index;
            edited(slice);
        });
    }
    for (QComboBox* picker : pickers_) {
        picker->clear();
        picker->addItems(items);
    }
}

}  // namespace opscope::viewer
