// A whole backend: Relu and Sigmoid in float32. Opscope runs every other node on its reference.
// With `--backend-option sigmoid=fast` it uses an approximation, which `opscope compare` then finds.
#include <cmath>
#include <map>
#include <string>

#include <opscope/runtime/plugin_helper.h>

namespace {

using namespace opscope::plugin;

/// Runs one unit: some claimed nodes, in execution order.
class ExampleProgram final : public Program {
public:
    ExampleProgram(const Unit& unit, bool fast) : nodes_(unit.nodes()), fast_(fast) {}

    void run(const Run& run) override {
        std::map<std::uint32_t, std::vector<float>> results;  // By value id.
        for (const Node& node : nodes_) {
            // An operand is a constant, an input of the unit, or the result of an earlier node in it.
            const Value operand = node.input(0);
            const std::span<const float> x = operand.isConstant() ? operand.constant().elements<float>()
                                             : operand.isInput()  ? run.input(operand).elements<float>()
                                                                  : results.at(operand.id());
            const Value result = node.output();
            const std::vector<float>& y = results[result.id()] = compute(run, node, x);

            // Offer every result: the more that Opscope sees, the smaller the region that it blames.
            if (!run.wants(result)) continue;
            std::copy(y.begin(), y.end(), static_cast<float*>(run.output(result)));
            run.publish(result);
        }
    }

private:
    std::vector<float> compute(const Run& run, const Node& node, std::span<const float> x) const {
        // The scope is timed, and names the node if the process dies in it.
        const std::uint32_t id = node.id();
        const KernelScope kernel = run.kernel("example loop", {&id, 1});
        const bool relu = node.op() == "Relu";
        std::vector<float> y(x.size());
        for (std::size_t i = 0; i < x.size(); ++i) y[i] = relu ? std::max(x[i], 0.0F) : sigmoid(x[i]);
        return y;
    }

    float sigmoid(float x) const { return fast_ ? 0.5F + 0.5F * x / (1 + std::abs(x)) : 1 / (1 + std::exp(-x)); }

    std::vector<Node> nodes_;
    bool fast_;
};

class ExampleBackend {
public:
    static const char* name() { return "example"; }
    static const char* version() { return "1.0"; }

    /// The message of an exception reaches the user. The host always passes "threads".
    explicit ExampleBackend(Options options) {
        for (const OpscopeOption& option : options) {
            if (std::string_view(option.key) == "threads") continue;
            fast_ = std::string(option.key) + "=" + option.value == "sigmoid=fast";
            if (!fast_) throw std::invalid_argument("the only option is sigmoid=fast");
        }
    }

    bool claims(const Node& node) const {
        return node.domain().empty() && (node.op() == "Relu" || node.op() == "Sigmoid") &&
               node.output().elementType() == OPSCOPE_FLOAT32 && node.output().hasStaticShape();
    }

    std::unique_ptr<Program> compile(const Unit& unit) const { return std::make_unique<ExampleProgram>(unit, fast_); }

private:
    bool fast_ = false;
};

}  // namespace

OPSCOPE_EXPORT_BACKEND(ExampleBackend)
