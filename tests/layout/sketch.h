#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/eval/inference.h>
#include <opscope/ir/graph.h>
#include <opscope/layout/layout.h>

namespace opscope::test {

/// Builds graphs whose shape matters and whose meaning does not. Every result is declared float32[1, 8].
struct Sketch {
    Graph graph;
    BlockId block = Graph::kMain;  ///< Where new nodes and inputs go.

    ValueId input(std::string name = "x");
    ValueId weight(const Shape& shape);
    ValueId op(std::string name, std::vector<ValueId> inputs, std::string_view scope = {}, Attributes attributes = {},
               std::size_t results = 1);
    void output(ValueId value) { graph[block].outputs.push_back(value); }
    NodeId producer(ValueId value) const { return graph[value].producer; }

    /// Conv, Relu, Conv, Add, Relu, where both Relus are one module, as in torchvision.
    ValueId residualBlock(ValueId x, const std::string& scope);

    /// Seals the graph, and returns its declared types.
    GraphTypes seal();

    /// Seals the graph and lays it out with every group open.
    Layout drawn(const LayoutOptions& options = {});
};

/// Nodes that read one to three values from among the `reach` latest, each in one of `scopes` nested scopes at random.
Sketch randomSketch(std::uint64_t seed, int nodes, int reach, int scopes);

/// An If that captures the input, then two calls of one function.
Sketch nestedSketch();

/// Checks all that layout.h promises of the geometry.
void expectSound(const Layout& layout);

std::size_t countOf(const Layout& layout, BoxKind kind);

}  // namespace opscope::test
