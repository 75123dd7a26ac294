#include <csignal>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include <sys/stat.h>

#include <QAction>
#include <QApplication>
#include <QBuffer>
#include <QCommandLineParser>
#include <QPalette>
#include <QPixmap>
#include <QSettings>

#include <opscope/base/destination.h>
#include <opscope/base/error.h>
#include <opscope/base/file.h>
#include <opscope/base/text.h>
#include <opscope/base/version.h>
#include <opscope/formats/file_kind.h>
#include <opscope/load/model.h>
#include <opscope/report/palette.h>

#include "diff/diff_page.h"
#include "picture/picture.h"
#include "shell/main_window.h"
#include "shell/page.h"
#include "shell/theme.h"
#include "shell/workspace.h"
#include "status_line.h"

namespace opscope::viewer {
namespace {

constexpr int kCouldNotDoIt = 2;

constexpr const char* kUsage = R"(Usage: opscope-viewer [MODEL [OTHER]] [OPTIONS]
Shows a model or a trace, or how two differ.

  --page PAGE          The page to start on (default: graph, or diff for two models)
  --select NODE        Select a node, by name or as #id
  --flat               Start in the flat view, with no groups
  --screenshot F.png   Save the window as it first appears, and exit; needs no display
  --source-root DIR    Look for source files under DIR; may be repeated
  --provenance-from F  Borrow source lines from F, the model that MODEL was made from
  --theme light|dark   Default: as last chosen, or as the desktop
  -h, --help           Print this text
  --version            Print the version
)";

struct Options {
    std::string message;  ///< Printed instead of opening a window.
    std::optional<std::string> model;
    std::optional<std::string> other;
    std::optional<std::string> screenshot;
    std::string node;
    std::string original;
    std::vector<std::string> sourceRoots;
    std::optional<bool> dark;
    int page = 0;
    bool flat = false;
};

Options parseOptions(int argc, char** argv) {
    // Latin-1 maps bytes to characters one to one, so a path in any encoding comes through unchanged.
    QStringList arguments;
    for (int i = 0; i < argc; ++i) arguments.append(QString::fromLatin1(argv[i]));
    const auto bytes = [](const QString& text) { return text.toLatin1().toStdString(); };

    QCommandLineParser parser;
    for (const char* name : {"page", "select", "screenshot", "source-root", "provenance-from", "theme"}) {
        parser.addOption(QCommandLineOption(QString(name), {}, "value"));
    }
    parser.addOption(QCommandLineOption(QStringList{"h", "help"}));
    parser.addOption(QCommandLineOption(QString("version")));
    parser.addOption(QCommandLineOption(QString("flat")));
    if (!parser.parse(arguments)) fail(printable(bytes(parser.errorText())), "see opscope-viewer --help");
    if (parser.isSet("help")) return {.message = kUsage};
    if (parser.isSet("version")) return {.message = std::string("opscope-viewer ") + version() + "\n"};

    Options options{.flat = parser.isSet("flat")};
    const QStringList files = parser.positionalArguments();
    if (files.size() > 2) fail("there is no place for a third model, " + quote(bytes(files[2])), "name one or two");
    if (files.size() == 2) {
        options.other = bytes(files.back());
        options.page = findPage("diff");
    }
    if (parser.isSet("page")) options.page = findPage(bytes(parser.value("page")));
    if (!files.isEmpty()) options.model = bytes(files.front());
    if (parser.isSet("screenshot")) options.screenshot = bytes(parser.value("screenshot"));
    options.node = bytes(parser.value("select"));
    if (parser.isSet("select") && !options.model) fail("--select needs a model", "name the model's file too");
    options.original = bytes(parser.value("provenance-from"));
    if (parser.isSet("provenance-from") && !options.model)
        fail("--provenance-from needs a model", "name the model's file too");
    for (const QString& root : parser.values("source-root")) options.sourceRoots.push_back(bytes(root));
    if (parser.isSet("theme")) options.dark = isDarkTheme(bytes(parser.value("theme")));
    return options;
}

int report(const Diagnostic& why) {
    cli::hideStage();
    std::fprintf(stderr, "error: %s\n", std::string(trim(toString(why))).c_str());
    return kCouldNotDoIt;
}

Diagnostic noDisplay(const char* cause) {
    return {.cause = cause, .remedy = "run it in a desktop session, or save a picture with --screenshot F.png"};
}

/// Qt aborts when it cannot start its platform, as when DISPLAY names a server that is gone.
void exitInsteadOfAborting(QtMsgType type, const QMessageLogContext& /*context*/, const QString& message) {
    if (type == QtFatalMsg) std::_Exit(report(noDisplay("cannot open the display")));
    std::fprintf(stderr, "%s\n", qPrintable(message));
}

/// The offscreen platform warns of what it lacks, none of which matters to a picture.
void dropWarnings(QtMsgType type, const QMessageLogContext& context, const QString& message) {
    if (type != QtWarningMsg) exitInsteadOfAborting(type, context, message);
}

void choosePlatform(const Options& options) {
    if (options.screenshot) {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        return;
    }
#ifndef Q_OS_MACOS
    for (const char* variable : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}) {
        if (!qEnvironmentVariableIsEmpty(variable)) return;
    }
    throw Error(noDisplay("there is no display: neither DISPLAY nor WAYLAND_DISPLAY is set"));
#endif
}

/// Finding the weights files means opening each model once more, so that is done only if one could be at stake.
void checkScreenshotPath(const std::string& path, const Options& options) {
    const std::vector<std::string> models{options.model.value_or(""), options.other.value_or(""), options.original};
    if (path.empty()) fail("--screenshot needs the name of a file");
    checkDestinations({path}, models);
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return;
    if (readFileStart(InputFile(path)).starts_with("\x89PNG")) return;
    for (const std::string& model : models) {
        if (!model.empty()) checkDestinations({path}, openModel(model).sideFiles);
    }
}

int exportWithProgress(int argc, char** argv) {
    std::setvbuf(stdout, nullptr, _IOFBF, BUFSIZ);  // What it prints comes out at exit, after the line is erased.
    const cli::StatusLine line;
    cli::showStage("drawing");
    return runExport(argc, argv);
}

void saveScreenshot(QWidget& window, const std::string& path) {
    QBuffer png;
    if (!window.grab().save(&png, "PNG")) fail("cannot encode the screenshot");
    writeFile(path, {png.data().constData(), static_cast<std::size_t>(png.size())});
}

int run(int argc, char** argv) {
    std::signal(SIGXFSZ, SIG_IGN);  // So that a limit on a file's size is an error like a full disk.
    if (isExportRequest(argc, argv)) return exportWithProgress(argc, argv);
    const Options options = parseOptions(argc, argv);
    if (!options.message.empty()) return std::fputs(options.message.c_str(), stdout) < 0 ? kCouldNotDoIt : 0;
    choosePlatform(options);
    std::optional<cli::StatusLine> line;  // A window shows its own progress.
    if (options.screenshot) {
        line.emplace();
        cli::showStage("drawing the page");
        checkScreenshotPath(*options.screenshot, options);
    }

    int ownArguments = 1;  // Qt would otherwise take a value such as "-style" for an option of its own.
    const QtMessageHandler usual = qInstallMessageHandler(options.screenshot ? dropWarnings : exitInsteadOfAborting);
    const QApplication application(ownArguments, argv);
    if (!options.screenshot) qInstallMessageHandler(usual);

    // The file is read while the window is being built.
    Workspace workspace(options.sourceRoots);
    std::optional<Diagnostic> failure;
    const auto watch = QObject::connect(&workspace.jobs(), &JobPool::failed, [&](const Diagnostic& why) {
        if (options.screenshot || options.other || !workspace.document()) failure = why;
    });
    if (options.model) workspace.setOriginal(*options.model, options.original);
    if (options.model) workspace.open(*options.model, options.node);

    // A picture must not depend on, or change, what the user left behind.
    std::optional<QSettings> settings;
    if (!options.screenshot) settings.emplace(QSettings::IniFormat, QSettings::UserScope, "opscope", "viewer");
    const Preferences preferences(settings ? &*settings : nullptr);
    const bool darkDesktop = QApplication::palette().window().color().lightness() < 128;
    applyTheme(options.dark.value_or(preferences.dark().value_or(darkDesktop)));
    MainWindow window(workspace, {.preferences = preferences});
    if (options.flat) {
        window.showPage(findPage("graph"));
        window.findChild<QAction*>("flat")->setChecked(true);
    }
    if (options.other) window.showDiffPage().compareWith(*options.other);
    window.showPage(options.page);
    window.show();

    // What the command line asked for decides the exit status. Later failures are only shown in the window.
    while (!failure && !workspace.jobs().idle() && window.isVisible()) {
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    }
    QObject::disconnect(watch);
    if (failure) return report(*failure);
    if (!options.screenshot) return window.isVisible() ? QApplication::exec() : 0;
    QApplication::processEvents();
    saveScreenshot(window, *options.screenshot);
    cli::hideStage();
    std::_Exit(0);  // Nothing is left to save, and freeing a large graph piece by piece takes a fifth of the run.
}

}  // namespace
}  // namespace opscope::viewer

int main(int argc, char** argv) {
    try {
        return opscope::viewer::run(argc, argv);
    } catch (...) {
        return opscope::viewer::report(opscope::currentDiagnostic());
    }
}
