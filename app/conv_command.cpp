#include <algorithm>
#include <array>

#include <opscope/base/text.h>
#include <opscope/ir/describe.h>
#include <opscope/report/conv_json.h>

#include "conv_flags.h"
#include "conv_text.h"
#include "shared_flags.h"
#include "terminal.h"

namespace opscope::cli {
namespace {

/// Parses a flag's value, which is JSON or names a file of it.
template <class Parse>
auto parseArgument(const char* flag, const std::string& value, const Parse& parse) {
    const bool literal = trim(value).starts_with('{');
    try {
        return parse(literal ? value : readFile(value));
    } catch (...) {
        rethrowAt(literal ? flag : flag + (" " + printable(value)));
    }
}

class ConvCommand final : public Command {
public:
    About about() const override {
        return {"conv", "Show, and verify, the steps that turn a convolution into matrix products",
                "opscope conv model.onnx --node conv1"};
    }

    void declare(Arguments& arguments) override {
        model_.declare(arguments, false);
        arguments.text("--node", "NODE", node_, "A name or #id. Without it, the model's convolutions are listed");
        arguments.text("--plan", "JSON|FILE", plan_, "Use this plan, such as {\"expandDims\":[1,0]}");
        sizes_.declare(arguments);
        arguments.text("--params", "JSON|FILE", params_, "With no model: the parameters, in full");
        layer_.declare(arguments);
        arguments.flag("--no-verify", noVerify_, "Show the steps without checking them");
        arguments.flag("--all", all_, "List every plan that was weighed");
        arguments.flag("--json", json_, "Print one JSON object");
    }

    int run() override {
        const std::array sources{!model_.path.empty(), !params_.empty(), layer_.given()};
        const auto given = std::count(sources.begin(), sources.end(), true);
        if (given != 1) {
            fail(given == 0 ? "there is no convolution to show" : "the convolution is given in more than one way",
                 "give either a MODEL, or --params, or --input and --kernel");
        }
        std::optional<conv::ConvPlan> plan;
        if (!plan_.empty()) plan = parseArgument("--plan", plan_, conv::parsePlan);
        TerminalProgress progress;
        if (!model_.path.empty()) return runOnModel(plan, progress);
        if (!node_.empty() || sizes_.given()) fail("--node and the flags that size inputs need a MODEL");
        const ConvCase bare =
            layer_.given() ? ConvCase{.params = layer_.params()} : parseArgument("--params", params_, parseConvCase);
        return show(nullptr, reportConv(bare.params, plan ? plan : bare.plan), progress);
    }

private:
    int runOnModel(const std::optional<conv::ConvPlan>& plan, Progress& progress) const {
        const Model model = model_.open(progress);
        const Graph& graph = *model.graph;
        const std::vector<NodeId> nodes = node_.empty() ? convolutionsOf(graph) : std::vector{findNode(graph, node_)};
        if (nodes.size() != 1 && plan)
            fail("--plan is for one convolution, but the model has " + withCommas(nodes.size()),
                 "choose one with --node");
        const GraphTypes types = sizes_.size(model, progress).types;
        const Trace* trace = traceOfSizes(model, types, "its plans and times");
        if (nodes.size() != 1) return list(graph, listConvolutions(graph, types, trace, &progress));

        const conv::ConvParams params = convParamsOf(graph, types, nodes.front());
        ConvReport report;
        try {
            report = reportConv(params, plan, trace, nodes.front());
        } catch (const Error& error) {
            throw Error(atNode(error.diagnostic(), graph, nodes.front()));
        }
        return show(&graph, std::move(report), progress);
    }

    int list(const Graph& graph, const std::vector<ListedConv>& listed) const {
        if (json_) {
            print(convListJson(graph, listed));
        } else {
            printConvList(graph, listed, model_.path);
        }
        return kFine;
    }

    int show(const Graph* graph, ConvReport report, Progress& progress) const {
        if (!noVerify_) verifySteps(report, &progress);
        if (json_) {
            print(convJson(graph, report));
        } else {
            printConv(graph, report, all_);
        }
        const std::optional<bool> verified = allVerified(report);
        if (!verified && !noVerify_)
            fail("not every step could be verified", "use a smaller field or another plan, or pass --no-verify");
        return verified.value_or(true) ? kFine : kFinding;
    }

    ModelFlags model_;
    SizeFlags sizes_;
    LayerFlags layer_;
    std::string node_;
    std::string plan_;
    std::string params_;
    bool noVerify_ = false;
    bool all_ = false;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> makeConvCommand() {
    return std::make_unique<ConvCommand>();
}

}  // namespace opscope::cli
