#include "shell/programs.h"

#include <QProcess>

#include <opscope/base/error.h>
#include <opscope/base/progress.h>
#include <opscope/base/text.h>

#include "shell/choose_file.h"

namespace opscope::viewer {

std::string outputOf(const std::string& program, const std::vector<std::string>& arguments, Progress& progress,
                     const std::string& workingFolder) {
    QStringList words;
    for (const std::string& argument : arguments) words.append(fromPath(argument));
    QProcess process;
    process.setWorkingDirectory(fromPath(workingFolder));
    process.start(fromPath(program), words, QIODevice::ReadOnly);
    if (!process.waitForStarted(-1)) fail("cannot start " + quote(program), "keep it in the viewer's folder");
    while (process.state() != QProcess::NotRunning && !process.waitForFinished(50)) {
        if (progress.cancelled()) process.kill();
    }
    if (process.exitStatus() == QProcess::CrashExit) fail(quote(program) + " crashed");
    if (process.exitCode() != 0) {
        fail(quote(program) + " failed: " + printable(trim(process.readAllStandardError().toStdString())));
    }
    return process.readAllStandardOutput().toStdString();
}

}  // namespace opscope::viewer
