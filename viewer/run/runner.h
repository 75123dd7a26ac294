#pragma once

#include <functional>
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

    /// Each calls `then`, if given, once the file is written.
    void askWhereToSave(const std::function<void()>& then = {});
    void saveTrace(const std::string& path, const std::function<void()>& then = {});

    /// Whether the document is the result of a run that no file holds.
    bool unsaved() const;

    /// Calls `proceed`, which would lose the document: at once, or after the user has saved or discarded its run.
    void askBeforeLosingRun(const std::function<void()>& proceed);

private:
    void showDialog(std::vector<BackendStatus> backends, bool compare);
    void follow();

    Workspace& workspace_;
    const Reloader& reloader_;
    MessageBar& notice_;
    std::string programFolder_;
    std::optional<RunRequest> last_;
    std::weak_ptr<const Document> unsaved_;
    QPointer<QDialog> dialog_;
    Job listing_;
    Job running_;
    Job saving_;
};

}  // namespace opscope::viewer
