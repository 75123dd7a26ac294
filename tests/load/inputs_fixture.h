#pragma once

#include <opscope/base/file.h>
#include <opscope/formats/tensor_file.h>
#include <opscope/load/inputs.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {

class Inputs : public ::testing::Test {
protected:
    ValueId add(const std::string& name, const std::vector<std::string>& sizes,
                ElementType type = ElementType::Float32) {
        Dims dims;
        for (const std::string& size : sizes) dims.push_back(Dim::parse(size));
        return graph.addInput(Graph::kMain, name, Type::tensor(type, dims));
    }

    ValueId apply(const std::string& op, const std::vector<ValueId>& operands, const Attributes& attributes = {}) {
        const ValueId result = graph.addValue(Graph::kMain, op);
        graph.addNode({.op = op, .inputs = operands, .outputs = {result}, .attributes = attributes});
        return result;
    }

    ValueId weight(const Tensor& tensor) { return graph.addWeight(Graph::kMain, "weight", tensor); }

    PreparedInputs prepare(const InputOptions& options = {}) {
        graph.seal();
        return prepareInputs({.graph = std::make_shared<Graph>(graph), .trace = trace}, options);
    }

    Tensor fed(const InputOptions& options = {}, std::size_t position = 0) {
        return prepare(options).feeds.at(position).second.tensor;
    }

    std::string refusal(const InputOptions& options) {
        return toString(errorOf([&] { prepare(options); }));
    }

    std::string npz(const std::vector<NamedTensor>& tensors) const {
        writeNpz(folder.file("in.npz"), tensors);
        return folder.file("in.npz");
    }

    Graph graph;
    std::shared_ptr<const Trace> trace;
    TemporaryFolder folder;
};

}  // namespace opscope::test
