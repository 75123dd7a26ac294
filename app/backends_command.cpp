#include <opscope/base/text.h>
#include <opscope/report/json_reports.h>

#include "command.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

class BackendsCommand final : public Command {
public:
    About about() const override {
        return {"backends", "List the backends, and why one is unavailable", "opscope backends --json"};
    }

    void declare(Arguments& arguments) override { arguments.flag("--json", json_, "Print one JSON object"); }

    int run() override {
        const TerminalProgress progress;
        showStage("loading the plugins");
        const std::vector<BackendStatus> backends = listBackends();
        if (json_) {
            print(backendsJson(backends));
            return kFine;
        }
        std::vector<std::vector<std::string>> rows;
        for (const BackendStatus& backend : backends) {
            const std::string where = backend.path.empty() ? "built in" : printable(backend.path);
            rows.push_back({printable(backend.name),
                            backend.available ? printable(backend.version) : styled(Style::Doubtful, "unavailable"),
                            backend.available ? where : backend.reason});
        }
        printTable(rows, "");
        return kFine;
    }

private:
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> makeBackendsCommand() {
    return std::make_unique<BackendsCommand>();
}

}  // namespace opscope::cli
