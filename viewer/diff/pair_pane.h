#pragma once

#include <QWidget>

#include "diff/pair_facts.h"

class QTreeWidget;

namespace opscope::viewer {

class DeltaPlot;

/// The selected pair as a table with a column for each side, beside histograms of how its weights changed.
class PairPane final : public QWidget {
public:
    explicit PairPane(QWidget* parent);
    void present(PairFacts facts);

protected:
    void changeEvent(QEvent* event) override;

private:
    void fill();

    PairFacts facts_;
    QTreeWidget* table_ = nullptr;
    DeltaPlot* plot_ = nullptr;
};

}  // namespace opscope::viewer
