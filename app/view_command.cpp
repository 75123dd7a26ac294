#include "view_command.h"

#include <cerrno>
#include <cstring>

#include <fmt/core.h>
#include <unistd.h>

#include <opscope/base/error.h>
#include <opscope/base/file.h>
#include <opscope/base/text.h>

#include "command.h"

namespace opscope::cli {
namespace {

/// Hands over to the viewer, a program of its own so that this one links no Qt.
class ViewCommand final : public Command {
public:
    About about() const override {
        return {"view", "Open a model or trace in the viewer",
                "opscope view run.opscope --select conv1 --screenshot graph.png"};
    }

    void declare(Arguments& arguments) override {
        arguments.text("MODEL", "FILE", model_, "An .onnx, .mlir or .prototxt model, or an .opscope trace");
        arguments.text("OTHER", "FILE", other_, "A second one, to see how the two differ");
        arguments.text("--page", "graph|tensor|compare|memory|timeline|conv|diff", page_,
                       "The page to start on (default: graph, or diff for two models)");
        arguments.text("--select", "NODE", select_, "A node's name, or its id as '#12'");
        arguments.flag("--flat", flat_, "Start in the flat view, with no groups");
        arguments.text("--screenshot", "F.png", screenshot_, "Save the window and exit; needs no display");
        arguments.text("--theme", "light|dark", theme_, "The colours to use");
        arguments.list("--source-root", "DIR", '\0', sourceRoots_,
                       "Where to look for the source files that the model names");
        arguments.text("--provenance-from", "ORIGINAL", original_,
                       "Borrow source lines from the model that this was made from");
    }

    int run() override {
        std::vector<std::string> words;
        const auto pass = [&](const char* flag, const std::string& value) {
            if (!value.empty()) words.push_back(flag + value);
        };
        pass("--page=", page_);
        pass("--select=", select_);
        if (flat_) words.emplace_back("--flat");
        pass("--screenshot=", screenshot_);
        pass("--theme=", theme_);
        pass("--provenance-from=", original_);
        for (const std::string& root : sourceRoots_) pass("--source-root=", root);
        words.emplace_back("--");
        pass("", model_);
        pass("", other_);
        becomeViewer(std::move(words));
    }

private:
    std::string model_;
    std::string other_;
    std::string page_;
    std::string select_;
    std::string screenshot_;
    std::string theme_;
    std::string original_;
    std::vector<std::string> sourceRoots_;
    bool flat_ = false;
};

}  // namespace

void becomeViewer(std::vector<std::string> words, const std::string& alternative) {
    words.insert(words.begin(), programFolder() + "/opscope-viewer");
    std::vector<char*> pointers(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
    execv(pointers[0], pointers.data());
    const int error = errno;
    if (error == ENOENT) {
        fail(fmt::format("this Opscope was built or installed without its viewer: there is no {}", quote(words[0])),
             alternative + "install Qt 6 and build with -DOPSCOPE_VIEWER=ON");
    }
    fail(fmt::format("cannot start the viewer, {}: {}", quote(words[0]), std::strerror(error)),
         alternative + "install Opscope again");
}

std::unique_ptr<Command> makeViewCommand() {
    return std::make_unique<ViewCommand>();
}

}  // namespace opscope::cli
