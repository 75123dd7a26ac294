// A backend for tests: float32 Relu, Sigmoid and same-shape Add, with a fault planted in one node.
//   node=NAME    where the fault is; by default in every Sigmoid
//   fault=KIND   scale (by 1.001, the default), element, nan, fused, unwritten, crash, hang, fail, silent or none
//   quiet=1      show only the values that the host insists on, as an opaque runtime would
//   fuse=N       the fault needs the results of N nodes, from the named one on, to be hidden
//   optimisation=LEVEL, from=LEVEL    the fault needs a level (none, basic, extended, all) of at least `from`
//   kernels=0    report no kernels, so that the host cannot tell which node is running
#include <cmath>
#include <csignal>
#include <map>
#include <string>

#include <unistd.h>

#include <opscope/runtime/plugin_helper.h>

namespace {

using namespace opscope::plugin;

struct Settings {
    std::string node;
    std::string fault = "scale";
    bool quiet = false;
    bool kernels = true;
    std::size_t fuse = 0;
    int level = 0;
    int fromLevel = 0;
};

int levelOf(const std::string& name) {
    return std::map<std::string, int>{{"none", 0}, {"basic", 1}, {"extended", 2}, {"all", 3}}.at(name);
}

class FaultyProgram final : public Program {
public:
    FaultyProgram(const Unit& unit, Settings settings) : nodes_(unit.nodes()), settings_(std::move(settings)) {}

    void run(const Run& run) override {
        for (const Node& node : nodes_) {
            const Value result = node.output();
            const bool planted = settings_.node.empty() ? node.op() == "Sigmoid" : node.name() == settings_.node;
            const std::string fault = planted && isFused(node) ? settings_.fault : "none";
            std::vector<float>& y = values_[result.id()] =
                settings_.kernels ? runKernel(run, node, fault) : compute(run, node, fault);
            const bool hidden = result.isInternal() && (settings_.quiet || fault == "fused");
            if (hidden || fault == "silent" || !run.wants(result)) continue;
            std::copy(y.begin(), y.end() - (fault == "unwritten" ? 1 : 0), static_cast<float*>(run.output(result)));
            run.publish(result);
        }
    }

private:
    bool isFused(const Node& first) const {
        for (std::size_t i = first.index(); i < first.index() + settings_.fuse; ++i) {
            if (!nodes_.at(i).output().isInternal()) return false;
        }
        return settings_.level >= settings_.fromLevel;
    }

    std::span<const float> read(const Run& run, const Value& value) {
        if (value.isConstant()) return value.constant().elements<float>();
        return value.isInput() ? run.input(value).elements<float>() : std::span<const float>(values_.at(value.id()));
    }

    std::vector<float> runKernel(const Run& run, const Node& node, const std::string& fault) {
        const std::uint32_t id = node.id();
        const KernelScope kernel = run.kernel("plain loop", {&id, 1});
        kernel.step("copy");
        return compute(run, node, fault);
    }

    std::vector<float> compute(const Run& run, const Node& node, const std::string& fault) {
        const std::span<const float> x = read(run, node.input(0));
        std::vector<float> y(x.begin(), x.end());
        for (std::size_t i = 0; i < y.size(); ++i) {
            if (node.op() == "Relu") y[i] = std::max(y[i], 0.0F);
            if (node.op() == "Sigmoid") y[i] = 1 / (1 + std::exp(-y[i]));
            if (node.op() == "Add") y[i] += read(run, node.input(1))[i];
            if (fault == "scale" || (fault == "fused" && node.output().isInternal())) y[i] *= 1.001F;
        }
        if (fault == "element") y.back() += 0.01F;
        if (fault == "nan") y.back() = NAN;
        if (fault == "crash") std::raise(SIGSEGV);
        if (fault == "hang") sleep(60);
        if (fault == "fail") throw std::runtime_error("planted failure");
        return y;
    }

    std::vector<Node> nodes_;
    Settings settings_;
    std::map<std::uint32_t, std::vector<float>> values_;
};

class FaultyBackend {
public:
    static const char* name() { return "faulty"; }
    static const char* version() { return "1.0"; }

    explicit FaultyBackend(Options options) {
        for (const OpscopeOption& option : options) {
            const std::string key = option.key;
            if (key == "node") {
                settings_.node = option.value;
            } else if (key == "fault") {
                settings_.fault = option.value;
            } else if (key == "quiet") {
                settings_.quiet = true;
            } else if (key == "kernels") {
                settings_.kernels = false;
            } else if (key == "fuse") {
                settings_.fuse = std::stoul(option.value);
            } else if (key == "optimisation") {
                settings_.level = levelOf(option.value);
            } else if (key == "from") {
                settings_.fromLevel = levelOf(option.value);
            } else if (key != "threads") {
                throw std::invalid_argument("unknown option " + key);
            }
        }
    }

    bool claims(const Node& node) {
        if (node.output().elementType() != OPSCOPE_FLOAT32 || !node.output().hasStaticShape()) return false;
        if (node.op() == "Add") return elementCount(node.input(0).shape()) == elementCount(node.input(1).shape());
        return node.op() == "Relu" || node.op() == "Sigmoid";
    }

    std::unique_ptr<Program> compile(const Unit& unit) { return std::make_unique<FaultyProgram>(unit, settings_); }

private:
    Settings settings_;
};

}  // namespace

OPSCOPE_EXPORT_BACKEND(FaultyBackend)
