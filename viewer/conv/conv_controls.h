#pragma once

#include <functional>
#include <vector>

#include <QListWidget>

#include <opscope/analysis/conv/conv_report.h>

class QCheckBox;
class QLabel;
class QLineEdit;

namespace opscope::viewer {

/// A card for each step of a plan, in a row.
class StepStrip final : public QListWidget {
public:
    explicit StepStrip(QWidget* parent);
    void present(const ConvReport& report);
};

/// The weighed plans with their costs, and the fields of the plan that is shown.
class PlanEditor final : public QWidget {
public:
    explicit PlanEditor(QWidget* parent);
    void present(const ConvReport& report);
    void refuse(const Diagnostic& why);

    std::function<void(const conv::ConvPlan&)> chosen;

private:
    void readFields();
    void attempt(const std::function<conv::ConvPlan()>& read);

    std::vector<conv::PlanCost> plans_;  // By row of the list.
    QListWidget* list_;
    std::vector<QLineEdit*> fields_;
    QCheckBox* swap_;
    QLineEdit* json_;
    QLabel* refusal_;
};

/// "cause; remedy", as one printable line.
QString sentenceOf(const Diagnostic& why);

}  // namespace opscope::viewer
