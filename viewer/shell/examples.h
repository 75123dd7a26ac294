#pragma once

#include <memory>
#include <span>
#include <string>

#include "shell/jobs.h"

namespace opscope {
class TemporaryFolder;
}

namespace opscope::viewer {

class Workspace;

struct Example {
    const char* name;  ///< opscope-example-NAME records it.
    const char* title;
    const char* detail;
};

std::span<const Example> examples();

/// Records examples into a temporary folder, and opens them.
class ExampleOpener final {
public:
    ExampleOpener(Workspace& workspace, std::string programFolder);

    void open(const Example& example);

    /// Whether `path` is one of the recordings, and so gone at exit.
    bool recorded(const std::string& path) const;

private:
    Workspace& workspace_;
    std::string programFolder_;
    std::shared_ptr<const TemporaryFolder> folder_;
    Job recording_;
};

}  // namespace opscope::viewer
