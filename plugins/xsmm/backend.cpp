#include <set>
#include <stdexcept>

#include <libxsmm_version.h>

#include <opscope/base/error.h>
#include <opscope/base/spelling.h>

#include "lowering.h"

namespace opscope::xsmm {
namespace {

/// How one family of ops runs.
struct Rule {
    void (*lower)(Lowering&, const Node&);
    bool (*accepts)(const Node&);
    std::size_t tensorOperands = SIZE_MAX;  ///< Operands after these are shapes or axes.
};

/// The Flatten or Reshape between a global pooling and a classifier.
bool flattensPooled(const Node& node) {
    const Dims dims = dimsOf(node.input(0));
    return dims.size() > 2 && product(dims, 2, dims.size()) == 1;
}

Rule ruleFor(std::string_view op) {
    if (op == "Conv" || op == "ConvTranspose") return {lowerConvolution, acceptsConvolution};
    if (op == "Gemm" || op == "MatMul") return {lowerProduct, [](const Node&) { return true; }};
    if (op == "MaxPool" || op == "AveragePool" || op == "GlobalAveragePool" || op == "GlobalMaxPool" ||
        op == "ReduceMean")
        return {lowerPooling, acceptsPooling, 1};
    if (op == "Flatten" || op == "Reshape")
        return {[](Lowering& lowering, const Node& node) { lowering.emitView(node); }, flattensPooled, 1};
    return {lowerPointwise, acceptsPointwise};
}

bool isFloatTensor(const Value& value) {
    return (value.elementType() == OPSCOPE_FLOAT32 || isNarrow(value.elementType())) && value.hasStaticShape() &&
           elementCount(value.shape()) > 0;
}

conv::ConvPlan planOption(const OpscopeOption& option) {
    try {
        return conv::parsePlan(option.value);
    } catch (const Error& error) {
        throw std::invalid_argument("the option '" + std::string(option.key) +
                                    "' is not a plan: " + error.diagnostic().cause);
    }
}

Settings parseSettings(plugin::Options options) {
    constexpr std::string_view kNodePlan = "plan:";
    Settings settings;
    for (const OpscopeOption& option : options) {
        const std::string key = option.key;
        const std::string value = option.value;
        if (key == "threads") {
            settings.threads = parseThreads(value);
        } else if (key == "storage") {
            if (value != "f32" && value != "bf16")
                throw std::invalid_argument("storage must be f32 or bf16, not '" + value + "'");
            settings.bfloat16 = value == "bf16";
        } else if (key == "plan") {
            settings.plan = planOption(option);
        } else if (key.starts_with(kNodePlan)) {
            settings.nodePlans[key.substr(kNodePlan.size())] = planOption(option);
        } else {
            throw std::invalid_argument("there is no option '" + key + "'; use threads, storage, plan or plan:NODE");
        }
    }
    return settings;
}

class Backend {
public:
    static const char* name() { return "xsmm"; }
    static const char* version() { return LIBXSMM_CONFIG_VERSION; }

    explicit Backend(plugin::Options options) : settings_(parseSettings(options)) {}

    bool claims(const Node& node) {
        if (!node.domain().empty() || !node.input(0) || !isFloatTensor(node.output())) return false;
        const Rule rule = ruleFor(node.op());
        for (std::size_t i = 0; i < std::max(node.inputCount(), node.outputCount()); ++i) {
            if (i < rule.tensorOperands && node.input(i) && !isFloatTensor(node.input(i))) return false;
            if (i > 0 && node.output(i)) return false;
        }
        if (!rule.accepts(node)) return false;
        if (rule.lower == lowerConvolution) convolutions_.emplace(node.name());
        return true;
    }

    std::unique_ptr<plugin::Program> compile(const plugin::Unit& unit) const {
        for (const auto& [node, plan] : settings_.nodePlans) {
            if (convolutions_.contains(node)) continue;
            const std::string hint = suggestSpelling(node, {convolutions_.begin(), convolutions_.end()}, "");
            throw std::invalid_argument("there is a plan for '" + node + "', but no convolution of that name" +
                                        (hint.empty() ? "" : "; " + hint));
        }
        const ThreadScope threads;
        omp_set_num_threads(settings_.threads);
        auto schedule = std::make_unique<Schedule>(unit, settings_.threads);
        Lowering lowering(unit, *schedule, settings_);
        for (const Node& node : lowering.nodes()) {
            if (!lowering.isLowered(node)) ruleFor(node.op()).lower(lowering, node);
        }
        schedule->allocate();
        return schedule;
    }

private:
    Settings settings_;
    std::set<std::string> convolutions_;  ///< The names of those claimed.
};

}  // namespace
}  // namespace opscope::xsmm

OPSCOPE_EXPORT_BACKEND(opscope::xsmm::Backend)
