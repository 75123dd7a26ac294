#pragma once

#include <string>
#include <vector>

#include <opscope/analysis/compare/compare.h>
#include <opscope/runtime/run.h>

#include "support/tensors.h"

namespace opscope::test {

using Lines = std::vector<std::string>;

/// A small graph with random data, to run on a bundled backend and on the reference.
class Network {
public:
    explicit Network(int version = kLatestOpset, std::string backend = "onednn")
        : version_(version), backend_(std::move(backend)) {}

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

    /// Runs on the backend. The test fails unless every value in the trace agrees with the reference's.
    Trace run(RunOptions options = {}) const;

    /// Runs, and gives the ops of each of its kernels but the reorders: {"Conv+Relu", "Add"}.
    /// The test also fails if a node fell back.
    Lines kernels(const RunOptions& options = {}) const;

    /// Runs, and judges the result as `compare` does.
    BackendComparison compare(RunOptions options = {}, const JudgeOptions& judging = {}) const;

private:
    std::shared_ptr<const Graph> sealed() const;
    std::string pluginPath() const;

    Graph graph_;
    Feeds feeds_;
    int version_;
    std::string backend_;
};

}  // namespace opscope::test
