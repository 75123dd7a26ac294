#pragma once

#include <functional>
#include <memory>
#include <string>

#include <QProcess>

class QApplication;
class QWidget;

namespace opscope::test {

/// A private X server with this process's QApplication on it. Keys and clicks go through the server, by xdotool.
/// Whatever goes wrong throws, so that a test stops at its first failed step.
class Desktop {
public:
    /// The program that is needed and is not installed, or an empty string.
    static std::string missingProgram();

    Desktop();
    ~Desktop();

    /// Handles events until `condition` holds. The time limit only turns a hang into a message that names `what`.
    void waitUntil(const std::string& what, const std::function<bool()>& condition);

    /// Gives the keyboard to a window, as a window manager would.
    void focus(QWidget& window);

    void press(const QString& keys);  ///< As xdotool spells them: "ctrl+f", "Return".
    void type(const QString& text);
    void click(const QWidget& widget);
    void click(const QWidget& widget, const QPoint& position, int times = 1);

private:
    void xdotool(const QStringList& arguments);

    QProcess server_;
    std::unique_ptr<QApplication> application_;
};

}  // namespace opscope::test
