#include "desktop.h"

#include <csignal>

#include <sys/prctl.h>

#include <QApplication>
#include <QDeadlineTimer>
#include <QStandardPaths>
#include <QTimer>
#include <QWidget>
#include <QWindow>

#include <opscope/base/error.h>

namespace opscope::test {
namespace {

constexpr int kPatienceMs = 90'000;

}  // namespace

std::string Desktop::missingProgram() {
    for (const char* program : {"Xvfb", "xdotool"}) {
        if (QStandardPaths::findExecutable(program).isEmpty()) return program;
    }
    return {};
}

Desktop::Desktop() {
    // The server picks a free display, and prints its number when ready. Key repeat is off (-r), or a busy machine
    // would type a letter twice.
    server_.setChildProcessModifier([] { ::prctl(PR_SET_PDEATHSIG, SIGTERM); });
    server_.start("Xvfb", {"-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp", "-noreset", "-r"});
    while (!server_.canReadLine()) {
        if (!server_.waitForReadyRead(kPatienceMs)) {
            fail("Xvfb did not start: " + server_.readAllStandardError().toStdString());
        }
    }
    qputenv("DISPLAY", ':' + server_.readLine().trimmed());
    qputenv("QT_QPA_PLATFORM", "xcb");
    qputenv("QT_XCB_GL_INTEGRATION", "none");
    // Nothing of the user's own session may be reached, or have a say.
    qputenv("DBUS_SESSION_BUS_ADDRESS", "disabled:");
    for (const char* name : {"WAYLAND_DISPLAY", "SESSION_MANAGER", "QT_QPA_PLATFORMTHEME", "XDG_CURRENT_DESKTOP",
                             "QT_IM_MODULE", "QT_SCALE_FACTOR", "QT_SCREEN_SCALE_FACTORS"}) {
        qunsetenv(name);
    }
    static char name[] = "test-desktop";
    static char* arguments[] = {name, nullptr};
    static int count = 1;
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    application_ = std::make_unique<QApplication>(count, arguments);
    QApplication::setDoubleClickInterval(kPatienceMs);
}

Desktop::~Desktop() {
    application_.reset();
    server_.terminate();  // Unlike a kill, this lets it remove its socket.
    server_.waitForFinished();
}

void Desktop::waitUntil(const std::string& what, const std::function<bool()>& condition) {
    const QDeadlineTimer deadline(kPatienceMs);
    QTimer wake;
    wake.start(20);
    while (!condition()) {
        if (deadline.hasExpired()) fail("gave up waiting for " + what);
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
        QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }
}

void Desktop::focus(QWidget& window) {
    waitUntil("the window to appear", [&] { return window.windowHandle() && window.windowHandle()->isExposed(); });
    xdotool({"windowfocus", "--sync", QString::number(window.winId())});
    waitUntil("the window to get the keyboard", [&] { return QApplication::activeWindow() == &window; });
}

void Desktop::press(const QString& keys) {
    xdotool({"key", keys});
}

void Desktop::type(const QString& text) {
    xdotool({"type", "--", text});
}

void Desktop::click(const QWidget& widget) {
    QApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    click(widget, widget.rect().center());
}

void Desktop::click(const QWidget& widget, const QPoint& position, int times) {
    const QPoint place = widget.mapToGlobal(position);
    xdotool({"mousemove", QString::number(place.x()), QString::number(place.y()), "click", "--repeat",
             QString::number(times), "--delay", "20", "1"});
}

void Desktop::xdotool(const QStringList& arguments) {
    QProcess process;
    process.start("xdotool", arguments);
    if (!process.waitForFinished(kPatienceMs) || process.exitStatus() != QProcess::NormalExit ||
        process.exitCode() != 0) {
        fail("xdotool " + arguments.join(u' ').toStdString() +
             " failed: " + process.readAllStandardError().toStdString());
    }
}

}  // namespace opscope::test
