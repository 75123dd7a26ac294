#include "targets.h"

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include <opscope/analysis/compare/compare.h>
#include <opscope/analysis/conv/conv_report.h>
#include <opscope/analysis/memory/lifetimes.h>
#include <opscope/analysis/memory/measured_memory.h>
#include <opscope/analysis/profile/profile.h>
#include <opscope/analysis/profile/timeline.h>
#include <opscope/analysis/summary.h>
#include <opscope/base/file.h>
#include <opscope/eval/inference.h>
#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/formats/onnx/onnx_import.h>
#include <opscope/formats/prototxt/prototxt_import.h>
#include <opscope/formats/stablehlo/hlo_export.h>
#include <opscope/formats/stablehlo/hlo_import.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/ir/describe.h>
#include <opscope/layout/hierarchy.h>
#include <opscope/load/inputs.h>
#include <opscope/trace/trace_file.h>

namespace opscope::fuzz {
namespace {

/// A valid file may ask for any amount of work. Past these sizes it is opened, but not run or written out.
constexpr double kMostElements = 2048;
constexpr std::size_t kMostNodeCalls = 300;

bool isSmall(const Type& type) {
    double elements = 1;
    for (const Dim& dim : type.dims.value_or(Dims())) {
        elements *= dim.isConstant() ? std::max(1.0, static_cast<double>(dim.value())) : 3;
    }
    return elements <= kMostElements && std::all_of(type.items.begin(), type.items.end(), isSmall);
}

bool isSmall(const GraphTypes& types) {
    return std::all_of(types.facts.begin(), types.facts.end(), [](const Fact& fact) { return isSmall(fact.type); });
}

/// Ends a run whose loops go on, or whose values grow.
class RunBudget final : public NodeObserver {
public:
    void beforeNode(NodeId /*node*/, const Instance& /*instance*/) override {
        if (++calls_ > kMostNodeCalls) fail("the run is too long to fuzz");
    }
    void afterNode(NodeId /*node*/, const Instance& /*instance*/, std::vector<Datum>& results) override {
        for (const Datum& result : results) {
            if (result.tensor && result.tensor.size() > kMostElements) fail("the run is too large to fuzz");
        }
    }

private:
    std::size_t calls_ = 0;
};

class Exercise {
public:
    explicit Exercise(std::string_view bytes) : bytes_(bytes) {}

    std::vector<std::string> run(std::string_view target) {
        if (target == "onnx") {
            attempt([&] { useModel(importOnnx(std::make_shared<const InputFile>(asFile()))); });
        } else if (target == "stablehlo") {
            attempt([&] { useModel(importStablehlo(bytes_)); });
        } else if (target == "prototxt") {
            attempt([&] { useModel(importPrototxt(std::string(bytes_), "net.prototxt")); });
        } else if (target == "tensors") {
            attempt([&] { useTensors(readTensorFile(asFile())); });
        } else if (target == "trace") {
            attempt([&] { useTrace(readTrace(asFile())); });
        } else if (target == "plan") {
            attempt([&] { usePlan(); });
        } else {
            throw std::logic_error("there is no fuzz target named " + std::string(target));
        }
        return std::move(refusals_);
    }

private:
    std::string asFile() const {
        static const TemporaryFolder folder;
        std::string path = folder.file("input");
        // Not writeFile(), which waits for the disk.
        std::FILE* file = std::fopen(path.c_str(), "wb");
        if (file == nullptr) throw std::logic_error("cannot write " + path);
        if (!bytes_.empty()) std::fwrite(bytes_.data(), 1, bytes_.size(), file);
        std::fclose(file);
        return path;
    }

    void note(const Diagnostic& why) {
        for (const std::string_view sign : {"::_M_", "map::at", "basic_string", "std::", "bad optional", "stoi",
                                            "stoll", "stod", "vector::", "out of memory"}) {
            if (why.cause.find(sign) != std::string::npos && bytes_.find(sign) == std::string_view::npos) {
                throw std::logic_error("a refusal holds a library's exception: " + toString(why));
            }
        }
        refusals_.push_back(why.cause);
    }

    void attempt(FunctionRef<void()> step) {
        try {
            step();
        } catch (const Error& error) {
            note(error.diagnostic());
        }
    }

    GraphTypes describe(const Graph& graph) {
        GraphTypes types = inferTypes(graph);
        for (const Diagnostic& why : types.errors) note(why);
        attempt([&] { summarise(graph, types); });
        attempt([&] { computeLifetimes(graph, types); });
        attempt([&] { Hierarchy(graph).defaultOpen(); });
        for (std::size_t index = 0; index < graph.nodes.size(); ++index) describeNode(graph, NodeId(index));
        return types;
    }

    void useModel(ImportedGraph imported) {
        const Model model{.graph = std::make_shared<const Graph>(std::move(imported.graph))};
        const Graph& graph = *model.graph;
        const GraphTypes types = describe(graph);
        if (!isSmall(types)) return;
        attempt([&] { graph.info.format == "stablehlo" ? stablehloText(graph) : serializeOnnx(graph); });
        if (!types.errors.empty()) return;
        requireRunnable(graph);
        RunBudget budget;
        evaluateGraph(graph, prepareInputs(model, {}).feeds, {.trackErrors = true, .observer = &budget});
    }

    void useTensors(const std::vector<NamedTensor>& tensors) {
        for (const NamedTensor& named : tensors) {
            attempt([&] { computeStatistics(named.tensor.load()); });
        }
    }

    void useTrace(const Trace& trace) {
        const GraphTypes types = describe(*trace.graph);
        for (const ObservedValue& value : trace.values) {
            if (value.data) attempt([&] { value.data.load(); });
        }
        attempt([&] { culpritKernel(trace, summariseComparison(trace)); });
        attempt([&] { nodeVerdicts(trace); });
        attempt([&] { provenanceWithKernels(trace); });
        attempt([&] { measureMemory(trace); });
        if (!trace.run) return;
        attempt([&] { profileRun(trace, typesOfRun(trace), ProfileGrouping::SourceLine); });
        attempt([&] { timelineOf(trace, typicalPass(trace)); });
    }

    /// A convolution's parameters on the first line, and a plan on the rest.
    void usePlan() {
        const std::size_t end = std::min(bytes_.find('\n'), bytes_.size());
        const conv::ConvPlan plan = conv::parsePlan(bytes_.substr(end));
        if (conv::parsePlan(conv::toJson(plan)) != plan) throw std::logic_error("a plan does not read back");
        ConvReport report = reportConv(conv::parseParams(bytes_.substr(0, end)), plan);
        bool small = true;
        for (const StepReport& step : report.steps) {
            step.step.explanation();
            const conv::ConvParams& after = step.step.after;
            for (const Shape& shape : {after.activationShape(), after.weightShape(), after.outputShape()}) {
                small = small && isSmall(Type::fixed(ElementType::Float32, shape));
            }
        }
        if (!small) return;
        verifySteps(report);
        if (allVerified(report) == false) throw std::logic_error("a legal plan changes the result");
    }

    std::string_view bytes_;
    std::vector<std::string> refusals_;
};

}  // namespace

std::vector<std::string> exercise(std::string_view target, std::string_view bytes) {
    return Exercise(bytes).run(target);
}

}  // namespace opscope::fuzz
