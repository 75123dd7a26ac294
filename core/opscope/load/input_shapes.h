#pragma once

#include <map>
#include <string>
#include <vector>

#include <opscope/eval/inference.h>
#include <opscope/load/inputs.h>

namespace opscope {

/// The shape of an input that the user fixed, and how: "in inputs.npz", "in --input-shapes".
struct GivenShape {
    Shape shape;
    std::string source;
};

/// The shape of every given input and of each of `wanted`, which are tensors.
///
/// Throws if a given shape contradicts the graph or another one. Dimensions that nothing fixes get small, distinct
/// sizes that the graph's ops accept, and a note in `report`.
std::map<ValueId, Shape> resolveShapes(const Graph& graph, const std::map<ValueId, GivenShape>& given,
                                       const std::map<std::string, std::int64_t>& dims,
                                       const std::vector<ValueId>& wanted, PreparedInputs& report);

/// The graph's types when its inputs have these shapes.
GraphTypes inferWithShapes(const Graph& graph, const std::map<ValueId, Shape>& shapes);

}  // namespace opscope
