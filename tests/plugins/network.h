#pragma once

#include <string>
#include <vector>

#include <opscope/runtime/run.h>

#include "support/tensors.h"

namespace opscope::test {

using Lines = std::vector<std::string>;

/// A small graph with random data, to run on oneDNN and on the reference.
class Network {
public:
    explicit Network(int version = kLatestOpset) : version_(version) {}

    ValueId input(const Shape& shape) { return input(randomTensor(shape, graph_.values.size())); }
    ValueId input(const Tensor& data);
    ValueId weight(const Shape& shape) { return weight(randomTensor(shape, graph_.values.size())); }
    ValueId weight(const Tensor& data);
    ValueId scalar(double number) { return weight(f32({}, {number})); }
    ValueId ints(const Ints& numbers) { return weight(i64(numbers)); }

    /// Returns the first result. Results that no node reads are the graph's outputs.
    ValueId op(const std::string& name, const std::vector<ValueId>& operands, const Attributes& attributes = {},
               std::size_t results = 1);

    /// A 3x3 convolution of an image with 8 channels, which keeps its shape.
    ValueId conv(ValueId x);
    ValueId batchNorm(ValueId x, std::int64_t channels);

    void alsoOutput(ValueId value) { graph_.main().outputs.push_back(value); }

    /// Runs on oneDNN. The test fails unless every value in the trace agrees with the reference's.
    Trace run(RunOptions options = {}) const;

    /// Runs, and gives the ops of each of oneDNN's kernels but the reorders: {"Conv+Relu", "Add"}.
    /// The test also fails if a node fell back.
    Lines kernels(const RunOptions& options = {}) const;

private:
    Graph graph_;
    Feeds feeds_;
    int version_;
};

}  // namespace opscope::test
