#include <cstdlib>

#include <opscope/ir/model_notes.h>

namespace opscope {
namespace {

constexpr std::string_view kDefaultSize = "opscope.default_size.";
constexpr const char* kGeneratedWeights = "opscope.generated_weights";
constexpr const char* kRunningStatistic = "opscope.running_statistic";

}  // namespace

const std::string* findProperty(const Annotations& annotations, std::string_view key) {
    for (const Property& property : annotations.properties) {
        if (property.key == key) return &property.value;
    }
    return nullptr;
}

std::map<std::string, std::int64_t> defaultSizes(const Graph& graph) {
    std::map<std::string, std::int64_t> sizes;
    for (const Property& property : graph.info.annotations.properties) {
        if (!property.key.starts_with(kDefaultSize)) continue;
        const std::int64_t size = std::strtoll(property.value.c_str(), nullptr, 10);
        if (size > 0) sizes[property.key.substr(kDefaultSize.size())] = size;
    }
    return sizes;
}

void setDefaultSize(Graph& graph, const std::string& name, std::int64_t size) {
    graph.info.annotations.properties.push_back({std::string(kDefaultSize) + name, std::to_string(size)});
}

Type withDefaultSizes(Type type, const std::map<std::string, std::int64_t>& sizes) {
    if (!type.dims || sizes.empty()) return type;
    for (Dim& dim : *type.dims) {
        dim = dim.substitute([&](const std::string& name) {
            const auto found = sizes.find(name);
            return found == sizes.end() ? std::nullopt : std::optional<Dim>(found->second);
        });
    }
    return type;
}

bool hasGeneratedWeights(const Graph& graph) {
    return findProperty(graph.info.annotations, kGeneratedWeights) != nullptr;
}

void markWeightsGenerated(Graph& graph) {
    if (!hasGeneratedWeights(graph)) graph.info.annotations.properties.push_back({kGeneratedWeights, "true"});
}

bool isRunningStatistic(const Value& weight) {
    return findProperty(weight.annotations, kRunningStatistic) != nullptr;
}

void markRunningStatistic(Value& weight) {
    weight.annotations.properties.push_back({kRunningStatistic, "true"});
}

}  // namespace opscope
