#include "shell/examples.h"

#include <opscope/base/file.h>
#include <opscope/base/installation.h>

#include "shell/document.h"
#include "shell/programs.h"
#include "shell/workspace.h"

namespace opscope::viewer {

std::span<const Example> examples() {
    static constexpr Example kExamples[] = {{"cnn", "Residual network", "Convolutions in nested scopes"},
                                            {"attention", "Attention block", "Dynamic batch and sequence sizes"}};
    return kExamples;
}

ExampleOpener::ExampleOpener(Workspace& workspace, std::string programFolder)
    : workspace_(workspace), programFolder_(std::move(programFolder)), recording_(workspace.jobs()) {}

void ExampleOpener::open(const Example& example) {
    using Recorded = std::pair<std::shared_ptr<const TemporaryFolder>, std::shared_ptr<const Document>>;
    recording_.start(
        QObject::tr("Recording the example"),
        [programs = programFolder_, name = std::string(example.name),
         roots = workspace_.sourceRoots()](Progress& progress) {
            const auto folder = std::make_shared<const TemporaryFolder>();
            const std::string path = folder->file(name + ".opscope");
            const Installation installation = installationAt(programs);
            // Run from there, an example finds its source even if the build tree is outside the checkout.
            outputOf(installation.examplePrograms + "/opscope-example-" + name, {path}, progress,
                     installation.exampleSources);
            OpenOptions options{.sourceRoots = roots, .progress = &progress};
            options.sourceRoots.push_back(installation.exampleSources);
            return Recorded(folder, makeDocument(openModel(path, options), &progress));
        },
        [this](Recorded recorded) {
            folder_ = std::move(recorded.first);
            workspace_.setDocument(std::move(recorded.second), {});
        });
}

bool ExampleOpener::recorded(const std::string& path) const {
    return folder_ && path.starts_with(folder_->path() + '/');
}

}  // namespace opscope::viewer
