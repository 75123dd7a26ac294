#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <opscope/ir/graph.h>

// What a reader tells the rest of Opscope through properties, which traces keep.
namespace opscope {

/// The value of the first property with that key, or null.
const std::string* findProperty(const Annotations& annotations, std::string_view key);

/// The sizes that named dimensions have unless the user gives others.
std::map<std::string, std::int64_t> defaultSizes(const Graph& graph);
void setDefaultSize(Graph& graph, const std::string& name, std::int64_t size);

/// An input's declared type, with the default sizes in place of their names.
Type withDefaultSizes(Type type, const std::map<std::string, std::int64_t>& sizes);

/// Whether the file held no weights, so that the reader made them up.
bool hasGeneratedWeights(const Graph& graph);
void markWeightsGenerated(Graph& graph);

/// A stored mean or variance is a weight, but not a parameter.
bool isRunningStatistic(const Value& weight);
void markRunningStatistic(Value& weight);

}  // namespace opscope
