#include <array>
#include <map>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/ir/graph.h>
#include <opscope/ops/families.h>
#include <opscope/ops/registry.h>

namespace opscope {

struct OpRegistry::Table {
    template <class T>
    using ByName = std::map<std::string, T, std::less<>>;
    ByName<ByName<std::map<int, OpDef>>> domains;
};

std::string_view toString(OpCategory category) {
    constexpr std::array<std::string_view, 15> kNames{"other",         "convolution", "matrix product", "pooling",
                                                      "normalisation", "activation",  "elementwise",    "reduction",
                                                      "movement",      "shape",       "constant",       "quantisation",
                                                      "attention",     "recurrent",   "control flow"};
    return kNames.at(static_cast<std::size_t>(category));
}

OpRegistry::OpRegistry() : table_(std::make_unique<Table>()) {}
OpRegistry::~OpRegistry() = default;

OpRegistry& OpRegistry::global() {
    static OpRegistry& registry = *[] {
        auto* ops = new OpRegistry;  // Never destroyed: a background job may outlive main().
        registerElementwiseOps(*ops);
        registerMovementOps(*ops);
        registerLinearOps(*ops);
        registerSpatialOps(*ops);
        registerReduceOps(*ops);
        registerControlOps(*ops);
        registerIndexingOps(*ops);
        registerRandomOps(*ops);
        registerRecurrentOps(*ops);
        registerAttentionOps(*ops);
        registerAlgebraOps(*ops);
        registerLossOps(*ops);
        registerVisionOps(*ops);
        registerSignalOps(*ops);
        registerQuantisationOps(*ops);
        registerMicrosoftOps(*ops);
        registerHloTensorOps(*ops);
        registerHloRegionOps(*ops);
        registerLayerOps(*ops);
        return ops;
    }();
    return registry;
}

void OpRegistry::add(OpDef definition) {
    if (definition.expand == nullptr && (definition.infer == nullptr || definition.kernel == nullptr)) {
        fail(fmt::format("op {} cannot run", quote(definition.name)),
             "give it an expansion, or inference and a kernel");
    }
    std::map<int, OpDef>& versions = table_->domains[definition.domain][definition.name];
    const int since = definition.since;
    if (versions.contains(since)) {
        fail(fmt::format("op {} is already defined from version {}", quote(definition.name), since));
    }
    versions.emplace(since, std::move(definition));
}

const OpDef* OpRegistry::find(std::string_view domain, std::string_view name, int version) const {
    const auto ops = table_->domains.find(domain);
    if (ops == table_->domains.end()) return nullptr;
    const auto versions = ops->second.find(name);
    if (versions == ops->second.end()) return nullptr;
    const auto newer = versions->second.upper_bound(version);
    return newer == versions->second.begin() ? nullptr : &std::prev(newer)->second;
}

const OpDef* OpRegistry::find(const Node& node) const {
    return find(node.domain, node.op, node.version);
}

std::vector<const OpDef*> OpRegistry::all() const {
    std::vector<const OpDef*> definitions;
    for (const auto& [domain, ops] : table_->domains) {
        for (const auto& [name, versions] : ops) {
            for (const auto& [since, definition] : versions) definitions.push_back(&definition);
        }
    }
    return definitions;
}

}  // namespace opscope
