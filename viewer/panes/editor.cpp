#include "panes/editor.h"

#include <QFileInfo>
#include <QProcess>

#include <opscope/base/error.h>
#include <opscope/base/text.h>

namespace opscope::viewer {
namespace {

[[noreturn]] void refuse(const std::string& cause) {
    throw Error({.cause = cause,
                 .remedy = "set OPSCOPE_EDITOR to a command such as 'code --goto {file}:{line}' or "
                           "'xterm -e vim +{line} {file}', and start the viewer again"});
}

bool isOneOf(const QString& program, const char* names) {
    return QString::fromLatin1(names).split(u' ').contains(QFileInfo(program).fileName());
}

QStringList usualArguments(const QString& program) {
    if (isOneOf(program, "code code-insiders codium cursor")) return {"--goto", "{file}:{line}"};
    if (isOneOf(program, "subl sublime_text zed")) return {"{file}:{line}"};
    if (isOneOf(program, "kate kwrite idea pycharm clion")) return {"--line", "{line}", "{file}"};
    return {"+{line}", "{file}"};
}

}  // namespace

QStringList editorCommand(const QString& command, const QString& path, std::uint32_t line) {
    QStringList words = QProcess::splitCommand(command);
    if (words.isEmpty()) refuse("no editor is set: OPSCOPE_EDITOR and VISUAL are both empty");
    const QString program = words.takeFirst();
    if (isOneOf(program, "xdg-open gio gnome-open kde-open kde-open5 exo-open open")) {
        refuse(quote(program.toStdString()) + " is not an editor, and might run the file");
    }
    if (isOneOf(program, "vi vim nvim nano pico micro hx ed") && !words.contains("-g") && !words.contains("--server") &&
        words.filter("--remote").isEmpty()) {
        refuse("the editor " + quote(program.toStdString()) + " needs a terminal");
    }
    if (words.filter("{file}").isEmpty()) {
        words += words.filter("{line}").isEmpty() ? usualArguments(program) : QStringList{"{file}"};
    }
    // The path goes in last, so that braces in it stay as they are.
    words.replaceInStrings("{line}", QString::number(line));
    words.replaceInStrings("{file}", path);
    words.prepend(program);
    return words;
}

void openInEditor(const QString& path, std::uint32_t line) {
    const QString own = qEnvironmentVariable("OPSCOPE_EDITOR").trimmed();
    const QStringList words =
        editorCommand(own.isEmpty() ? qEnvironmentVariable("VISUAL") : own, QFileInfo(path).absoluteFilePath(), line);
    if (!QProcess::startDetached(words.front(), words.mid(1))) {
        refuse("the editor " + quote(words.front().toStdString()) + " could not be started");
    }
}

}  // namespace opscope::viewer
