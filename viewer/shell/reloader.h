#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <QTimer>

#include "shell/jobs.h"

namespace opscope {
struct Graph;
}

namespace opscope::viewer {

struct Document;
class Workspace;

/// Makes `next` the document, as a new version of the current one. What was selected stays so; if nothing is left
/// selected, the first finding is.
void showNewVersion(Workspace& workspace, std::shared_ptr<const Document> next);

/// Reads the document's file again, and notices when that would show something new.
class Reloader final {
public:
    /// `noticed` is called each time that the model or its weights are seen to have changed on disk.
    Reloader(Workspace& workspace, std::function<void()> noticed);

    void reload();

    /// Whether the files differ from those that the document was read from.
    bool stale() const;

private:
    using Stamps = std::vector<std::int64_t>;

    Stamps readStamps() const;
    void follow();

    Workspace& workspace_;
    Job reading_;
    QTimer poll_;  // Unlike a file watcher, this sees what another machine writes to a shared disk.
    std::weak_ptr<const Graph> graph_;
    Stamps opened_;
    Stamps lastSeen_;
};

}  // namespace opscope::viewer
