#include <fmt/core.h>

#include <opscope/ir/graph.h>
#include <opscope/ops/registry.h>

#include "command.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

using Row = std::vector<std::string>;

/// One row for each op, from its definitions for each version.
std::vector<Row> opRows() {
    std::vector<Row> rows{{"Op", "Domain", "From version", "Category", "Runs as"}};
    for (const OpDef* op : OpRegistry::global().all()) {
        const std::string domain = op->domain.empty() ? "ai.onnx" : op->domain;
        if (rows.back()[0] == op->name && rows.back()[1] == domain) continue;
        rows.push_back({op->name, domain, std::to_string(op->since), std::string(toString(op->category)),
                        op->kernel != nullptr ? "kernel" : "expansion"});
    }
    return rows;
}

void printMarkdown(const std::vector<Row>& rows) {
    printLine(fmt::format(
        "# Ops\n\nThe reference runs these {} ops, each from the version shown up to opset {}. An expansion is run as "
        "the "
        "other ops\nthat define it. See [conformance](conformance.md) for how they are checked. This page is the "
        "output of\n`opscope ops --markdown`.\n",
        rows.size() - 1, kLatestOpset));
    for (const Row& row : rows) {
        std::string line = "|";
        for (const std::string& cell : row) line += " " + cell + " |";
        printLine(line);
        if (&row == &rows.front()) printLine("|---|---|--:|---|---|");
    }
}

class OpsCommand final : public Command {
public:
    About about() const override {
        return {"ops", "List the ops that the reference can run", "opscope ops | grep Conv"};
    }

    void declare(Arguments& arguments) override { arguments.flag("--markdown", markdown_, "Print the manual's page"); }

    int run() override {
        if (markdown_) {
            printMarkdown(opRows());
        } else {
            printTable(opRows(), "");
        }
        return kFine;
    }

private:
    bool markdown_ = false;
};

}  // namespace

std::unique_ptr<Command> makeOpsCommand() {
    return std::make_unique<OpsCommand>();
}

}  // namespace opscope::cli
