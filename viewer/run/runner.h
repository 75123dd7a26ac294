#pragma once

#include <memory>
#include <optional>
#include <string>

#include <QObject>
#include <QPointer>

#include "run/run_request.h"
#include "shell/jobs.h"

class QDialog;

namespace opscope::viewer {

class MessageBar;
class Reloader;
class Workspace;

/// Runs the workspace's model as the user asks, makes the result the document, and saves it.
/// Everything given to it must outlive it. With no document, its functions do nothing.
class Runner final : public QObject {
public:
    Runner(Workspace& workspace, const Reloader& reloader, MessageBar& notice, std::string programFolder);

    /// Shows the run dialog, once the backends are known.
    void ask(bool compare);
    void start(const RunRequest& request);

    /// Repeats this model's last run, or asks if it has had none.
    void repeat();

    void askWhereToSave();
    void saveTrace(const std::string& path);

private:
    void showDialog(std::vector<BackendStatus> backends, bool compare);
    void follow();

    Workspace& workspace_;
    const Reloader& reloader_;
    MessageBar& notice_;
    std::string programFolder_;
    std::optional<RunRequest> last_;
    QPointer<QDialog> dialog_;
    Job listing_;
    Job running_;
    Job saving_;
};

}  // namespace opscope::viewer
