#include "demo_command.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <opscope/base/error.h>
#include <opscope/base/file.h>
#include <opscope/base/installation.h>
#include <opscope/base/text.h>
#include <opscope/runtime/backends.h>

#include "declared_arguments.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

void heading(const std::string& text) {
    printLine(styled(Style::Bold, "== " + text));
}

/// Runs a program to its end, on this one's terminal, and returns its exit status.
int runProgram(Words words) {
    flushResults();
    std::vector<char*> pointers(words.size() + 1);
    std::transform(words.begin(), words.end(), pointers.begin(), [](std::string& word) { return word.data(); });
    pid_t child = 0;
    if (const int error = posix_spawn(&child, pointers[0], nullptr, nullptr, pointers.data(), environ); error != 0)
        fail(fmt::format("cannot start {}: {}", quote(words[0]), std::strerror(error)), "install Opscope again");
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    if (!WIFEXITED(status)) fail(fmt::format("{} died: {}", quote(words[0]), strsignal(WTERMSIG(status))));
    return WEXITSTATUS(status);
}

bool isSet(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr && *value != '\0';
}

bool declares(Command& command, std::string_view names) {
    const std::vector<DeclaredArgument> declared = declaredBy(command);
    return std::any_of(declared.begin(), declared.end(), [&](const auto& one) { return one.names == names; });
}

/// Each step is the command that a user would type, run as a program of its own.
class DemoCommand final : public Command {
public:
    DemoCommand() {
        const std::unique_ptr<Command> run = makeRunCommand();
        for (const DeclaredArgument& flag : declaredBy(*makeCompareCommand())) {
            const std::string_view names = flag.names;
            const bool ours = flag.isPositional() || names == "--trace" || names == "--backend";
            if (!ours && flag.takesValue() && declares(*run, names)) passed_.push_back({flag});
        }
    }

    About about() const override {
        return {"demo", "Summarise, run, compare and view a small CNN, or your model", "opscope demo model.onnx"};
    }

    void declare(Arguments& arguments) override {
        arguments.text("MODEL", "FILE", model_, "Default: a small CNN, recorded by one of the examples");
        arguments.text("--folder", "DIR", folder_, "Where the traces and the screenshot go (default: opscope-demo)");
        arguments.text("--backend", "NAME", backend_, "The one to compare with the reference (default: onednn)");
        for (auto& [flag, values] : passed_) {
            if (flag.repeats) {
                arguments.list(flag.names, flag.form, flag.marker, values, flag.help);
            } else {
                values.resize(1);
                arguments.text(flag.names, flag.form, values[0], flag.help);
            }
        }
    }

    int run() override {
        // The steps would take a path that starts with a dash for a flag.
        for (std::string* path : {&model_, &folder_}) {
            if (path->starts_with('-')) path->insert(0, "./");
        }
        if (!model_.empty()) model_ = InputFile(model_).path();
        const std::string backend = backend_.empty() ? defaultOptimisedBackend() : backend_;
        if (backend != kReferenceBackend) findPlugin(backend);
        const std::string trace = prepareFolder();
        if (model_.empty()) record();

        heading("What is in it");
        if (const int status = step("info", {model_}); status != kFine) return status;
        printLine();
        heading("Running it on the reference");
        int status = step("run", {model_});
        if (status == kFine) {
            printLine();
            heading(fmt::format("Running it on {}, and comparing", printable(backend)));
            status = step("compare", {model_, "--backend", backend, "--trace", trace});
        }
        // A model that cannot run is still worth seeing. A trace is elsewhere, so it is told where the sources are.
        std::error_code ignored;
        const int shown =
            view(fs::exists(trace, ignored) ? Words{trace, "--source-root", folderOf(model_)} : Words{model_});
        return std::max(status, shown);
    }

private:
    /// A flag of both `run` and `compare`, and what the user gave for it.
    struct Passed {
        DeclaredArgument flag;
        Words values;
    };

    std::string inFolder(const char* name) const { return (fs::path(folder_) / name).string(); }

    /// Returns the path for the comparison's trace. An earlier one is removed, or it would be shown as this model's.
    std::string prepareFolder() const {
        std::error_code error;
        fs::create_directories(folder_, error);
        if (error)
            fail(fmt::format("cannot make the folder {}: {}", quote(folder_), error.message()),
                 "name another with --folder");
        std::string trace = inFolder("compared.opscope");
        Words inputs{model_};
        for (const Passed& passed : passed_) inputs.insert(inputs.end(), passed.values.begin(), passed.values.end());
        for (const std::string& input : inputs) {
            if (fs::equivalent(input, trace, error))
                fail(fmt::format("the demo would destroy {}", quote(input)), "name another folder with --folder");
        }
        fs::remove(trace, error);
        return trace;
    }

    void record() {
        const Installation installation = installationAt(programFolder());
        model_ = inFolder("cnn.opscope");
        exampleSources_ = installation.exampleSources;
        heading("Recording " + printable(exampleSources_) + "/record_cnn.cpp");
        if (runProgram({installation.examplePrograms + "/opscope-example-cnn", model_}) != 0)
            fail("the example could not record its network");
        printLine();
    }

    /// A step that does not run the model gets only the flags that say where its sources are.
    int step(const std::string& name, Words words) const {
        const bool runs = name == "run" || name == "compare";
        words.insert(words.begin(), {programFolder() + "/opscope", name});
        if (!exampleSources_.empty()) words.push_back("--source-root=" + exampleSources_);
        for (const auto& [flag, values] : passed_) {
            const std::string_view spelling = split(flag.names, ',').back();
            const bool wanted = spelling == "--backend-option"
                                    ? name == "compare"
                                    : runs || spelling == "--source-root" || spelling == "--provenance-from";
            if (!wanted) continue;
            for (const std::string& value : values) {
                if (!value.empty()) words.push_back(fmt::format("{}={}", spelling, value));
            }
        }
        return runProgram(std::move(words));
    }

    int view(Words words) const {
        printLine();
        if (access((programFolder() + "/opscope-viewer").c_str(), F_OK) != 0) {
            heading("This Opscope has no viewer. One that has can open " + printable(words[0]));
            return kFine;
        }
        if (isSet("DISPLAY") || isSet("WAYLAND_DISPLAY")) {
            heading("Opening the viewer");
            return step("view", std::move(words));
        }
        const std::string picture = inFolder("viewer.png");
        words.insert(words.end(), {"--screenshot", picture});
        const int status = step("view", std::move(words));
        if (status == kFine) heading("There is no display, so the viewer saved a screenshot: " + printable(picture));
        return status;
    }

    std::string model_;
    std::string folder_ = "opscope-demo";
    std::string backend_;
    std::string exampleSources_;
    std::vector<Passed> passed_;
};

}  // namespace

std::unique_ptr<Command> makeDemoCommand() {
    return std::make_unique<DemoCommand>();
}

}  // namespace opscope::cli
