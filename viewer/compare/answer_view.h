#pragma once

#include <QWidget>

#include "compare/findings.h"

class QFormLayout;
class QLabel;

namespace opscope::viewer {

/// The compare page's headline, on a tint of its verdict's colour.
class AnswerView final : public QWidget {
public:
    explicit AnswerView(QWidget* parent);
    void present(const Answer& answer);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Verdict tone_ = Verdict::Unchecked;
    QLabel* title_ = nullptr;
    QFormLayout* facts_ = nullptr;
    QLabel* coverage_ = nullptr;
};

}  // namespace opscope::viewer
