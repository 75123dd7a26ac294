#include <stdexcept>
#include <string>

#include "rules.h"

namespace opscope::onednn {
namespace {

bool isSupported(const Value& value) {
    // Many of oneDNN's kernels compute byte offsets in 32 bits.
    constexpr std::int64_t kMostElements = INT32_MAX / sizeof(float);
    const bool isFloat = value.elementType() == OPSCOPE_FLOAT32 || isNarrow(value.elementType());
    if (!isFloat || !value.hasStaticShape() || value.rank() > DNNL_MAX_NDIMS) return false;
    std::int64_t count = 1;
    for (const std::int64_t size : value.shape()) {
        if (size == 0 || size > kMostElements / count) return false;
        count *= size;
    }
    return true;
}

/// oneDNN shares out even the smallest work, and on a busy machine each meeting of its threads can take milliseconds.
bool isSmall(const Node& node) {
    std::int64_t largest = elementCount(node.output().shape());
    for (std::size_t i = 0; i < node.inputCount(); ++i)
        largest = std::max(largest, elementCount(node.input(i).shape()));
    return largest <= kParallelGrain;
}

class Backend {
public:
    static const char* name() { return "onednn"; }
    static const char* version() { return libraryVersion(); }

    explicit Backend(plugin::Options options) {
        for (const OpscopeOption& option : options) {
            if (std::string_view(option.key) != "threads") {
                throw std::invalid_argument("there is no option '" + std::string(option.key) +
                                            "'; the only one is 'threads'");
            }
            threads_ = parseThreads(option.value);
        }
        addConvolutionRules(rules_);
        addMatmulRules(rules_);
        addPoolingRules(rules_);
        addNormRules(rules_);
        addElementwiseRules(rules_);
        addMovementRules(rules_);
    }

    bool claims(const Node& node) const {
        const auto found = rules_.find(node.op());
        if (!node.domain().empty() || found == rules_.end() || !node.input(0) || !isSupported(node.output()))
            return false;
        const Rule& rule = found->second;
        for (std::size_t i = 0; i < std::min(node.inputCount(), rule.tensorOperands); ++i) {
            if (node.input(i) && !isSupported(node.input(i))) return false;
        }
        for (std::size_t i = 1; i < node.outputCount(); ++i) {
            if (node.output(i)) return false;
        }
        return !rule.accepts || rule.accepts(node);
    }

    std::unique_ptr<plugin::Program> compile(const plugin::Unit& unit) const {
        const ThreadScope threads;
        auto plan = std::make_unique<Plan>(unit);
        Lowering lowering(unit, *plan);
        for (const Node& node : lowering.nodes()) {
            if (lowering.isLowered(node)) continue;
            plan->setThreads(isSmall(node) ? 1 : threads_);
            try {
                rules_.at(node.op()).lower(lowering, node);
            } catch (const dnnl::error& error) {
                throw std::runtime_error("oneDNN refused " + std::string(node.op()) + " node #" +
                                         std::to_string(node.id()) + ": " + error.what());
            }
        }
        plan->finish();
        return plan;
    }

private:
    int threads_ = 1;
    Rules rules_;
};

}  // namespace
}  // namespace opscope::onednn

OPSCOPE_EXPORT_BACKEND(opscope::onednn::Backend)
