#include "support/small_model.h"

#include <opscope/builder/graph_builder.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {

SmallModel::SmallModel() {
    GraphBuilder builder;
    const ValueId x = builder.input(ElementType::Float32, {Dim::symbol("batch"), 4}, "x");
    const ValueId product = builder.matMul(x, builder.weight(randomTensor({4, 4}, 1), "w"), "product");
    const ValueId sum = builder.add(product, x, "sum");
    const ValueId gate = builder.sigmoid(sum, "gate");
    gateLine = __LINE__ - 1;
    builder.output(builder.softmax(builder.relu(gate, "rectify"), -1, "scores"), "y");
    graph = builder.graph();
    feeds = {{x, randomTensor({3, 4}, 2)}};
}

std::string faultyPlugin() {
    return buildPath("tests/faulty.so");
}

RunOptions withFault(const std::string& fault, const std::string& node) {
    return {.backend = faultyPlugin(), .backendOptions = {{"fault", fault}, {"node", node}}};
}

}  // namespace opscope::test
