#pragma once

#include <functional>

#include <QWidget>

#include "shell/theme.h"

class QHBoxLayout;
class QLabel;

namespace opscope::viewer {

/// A strip of plain text across the window, hidden until it has something to say.
class MessageBar final : public QWidget {
public:
    /// Its label is called `name`, and the bar itself `name` + "Bar".
    MessageBar(const QString& name, QColor Theme::* colour, QWidget* parent);

    void addButton(const QString& text, std::function<void()> act);
    void say(const QString& text);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QColor Theme::* colour_;
    QLabel* label_;
    QHBoxLayout* row_;
};

}  // namespace opscope::viewer
