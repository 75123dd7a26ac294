#pragma once

#include <QLabel>

namespace opscope::viewer {

/// A label that never reads its text as markup.
QLabel* plainLabel(const QString& text, QWidget* parent, bool muted = false);

/// One line of plain text that takes the room it is given. What does not fit is elided, and shown as a tooltip.
class LineLabel final : public QLabel {
public:
    LineLabel(Qt::TextElideMode mode, QWidget* parent, bool muted = false);
    QSize minimumSizeHint() const override;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    Qt::TextElideMode mode_;
};

}  // namespace opscope::viewer
