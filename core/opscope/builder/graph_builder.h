#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/base/error.h>
#include <opscope/base/function_ref.h>
#include <opscope/ir/debug_context.h>
#include <opscope/ir/graph.h>
#include <opscope/tensor/filler.h>

namespace opscope {

class Recording;

struct BuilderOptions {
    std::string name;
    int opset = 23;                        ///< ONNX's version. Some typed methods need 13 or later.
    std::vector<Opset> domains;            ///< The versions of other domains; 1 for any that is not listed.
    std::vector<std::string> sourceRoots;  ///< Where save() looks first for the source files.
};

/// One entry for each spatial axis, but `pads` has all the starts and then all the ends. Empty means ONNX's default.
struct ConvOptions {
    Ints strides;
    Ints pads;
    Ints dilations;
    std::int64_t group = 1;
};

struct PoolOptions {
    Ints kernel;
    Ints strides;
    Ints pads;
    Ints dilations;
    bool ceilMode = false;
};

struct GemmOptions {
    float alpha = 1;
    float beta = 1;
    bool transA = false;
    bool transB = false;
};

/// The fields of GxM's dummy_data_param.
struct DummyDataOptions {
    Ints dims;  ///< Read by the rules of dummyDataShape().
    Filler filler;
    ElementType type = ElementType::Float32;
    std::int64_t padH = 0;  ///< A halo around the buffer. It is recorded, and changes neither shape nor elements.
    std::int64_t padW = 0;
    std::uint64_t seed = 0;
};

struct DummyBatch {
    ValueId data;
    ValueId label;
    std::int64_t batchesPerEpoch = 0;  ///< 0 unless the dims give the number of samples.
};

/// While it lives, what its builder makes lies in this scope. It must not outlive the builder.
class [[nodiscard]] NameScope {
public:
    ~NameScope();
    NameScope(const NameScope&) = delete;
    NameScope& operator=(const NameScope&) = delete;

private:
    friend class GraphBuilder;
    NameScope(Recording& recording, ScopeId outer) : recording_(recording), outer_(outer) {}

    Recording& recording_;
    ScopeId outer_;
};

/// Records a graph of ONNX ops, with the line of code that made each. See docs/builder.md.
///
/// Each call infers its results' types. One that is wrong throws an Error that names its line and those that made
/// its operands, and adds nothing to the graph but a provenance record with no outputs.
/// An optional operand is left out by passing `{}`. One builder serves one thread at a time.
class GraphBuilder {
public:
    explicit GraphBuilder(BuilderOptions options = {});
    GraphBuilder(GraphBuilder&& other) noexcept;
    GraphBuilder& operator=(GraphBuilder&& other) noexcept;
    ~GraphBuilder();

    ValueId input(ElementType element, Dims dims, const DebugContext& context = {});
    ValueId input(const Type& type, const DebugContext& context = {});
    ValueId weight(LazyTensor tensor, const DebugContext& context = {});
    ValueId constant(Tensor tensor, const DebugContext& context = {});  ///< A Constant node.

    /// GxM's DummyData: a node that makes a batch from a filler, and its labels. Neither is folded as a constant.
    DummyBatch dummyData(const DummyDataOptions& options, const DebugContext& context = {});

    /// If the context has a name, the output takes it.
    void output(ValueId value, const DebugContext& context = {});

    /// Any op, known or not. Outside ONNX's domain, write "domain::Op".
    ValueId op(std::string_view name, std::vector<ValueId> operands, Attributes attributes = {},
               const DebugContext& context = {});
    std::vector<ValueId> multiOp(std::string_view name, std::size_t results, std::vector<ValueId> operands,
                                 Attributes attributes = {}, const DebugContext& context = {});

    /// Says what inference cannot know of a value, such as the type of an unknown op's result.
    void declare(ValueId value, const Type& type, const DebugContext& context = {});

    /// Records the calls that `body` makes, input() and output() too, as a subgraph to give to an If, Loop or Scan as
    /// an attribute. They may use the values around them.
    BlockId subgraph(FunctionRef<void()> body, const DebugContext& context = {});

    NameScope scope(std::string_view name, std::string_view kind = {});

    ValueId conv(ValueId x, ValueId weights, ValueId bias = {}, const ConvOptions& options = {},
                 const DebugContext& context = {});
    ValueId convTranspose(ValueId x, ValueId weights, ValueId bias = {}, const ConvOptions& options = {},
                          const DebugContext& context = {});
    ValueId maxPool(ValueId x, const PoolOptions& options, const DebugContext& context = {});
    ValueId averagePool(ValueId x, const PoolOptions& options, const DebugContext& context = {});
    ValueId globalAveragePool(ValueId x, const DebugContext& context = {});
    ValueId gemm(ValueId a, ValueId b, ValueId c = {}, const GemmOptions& options = {},
                 const DebugContext& context = {});
    ValueId matMul(ValueId a, ValueId b, const DebugContext& context = {});

    ValueId batchNorm(ValueId x, ValueId scale, ValueId bias, ValueId mean, ValueId variance, float epsilon = 1e-5F,
                      const DebugContext& context = {});
    ValueId instanceNorm(ValueId x, ValueId scale, ValueId bias, float epsilon = 1e-5F,
                         const DebugContext& context = {});
    ValueId groupNorm(ValueId x, ValueId scale, ValueId bias, std::int64_t groups, float epsilon = 1e-5F,
                      const DebugContext& context = {});
    ValueId layerNorm(ValueId x, ValueId scale, ValueId bias = {}, std::int64_t axis = -1, float epsilon = 1e-5F,
                      const DebugContext& context = {});

    ValueId relu(ValueId x, const DebugContext& context = {});
    ValueId leakyRelu(ValueId x, float alpha = 0.01F, const DebugContext& context = {});
    ValueId gelu(ValueId x, const DebugContext& context = {});
    ValueId hardSwish(ValueId x, const DebugContext& context = {});
    ValueId sigmoid(ValueId x, const DebugContext& context = {});
    ValueId tanh(ValueId x, const DebugContext& context = {});
    ValueId clip(ValueId x, double low, double high, const DebugContext& context = {});
    ValueId softmax(ValueId x, std::int64_t axis = -1, const DebugContext& context = {});
    ValueId logSoftmax(ValueId x, std::int64_t axis = -1, const DebugContext& context = {});

    ValueId add(ValueId a, ValueId b, const DebugContext& context = {});
    ValueId sub(ValueId a, ValueId b, const DebugContext& context = {});
    ValueId mul(ValueId a, ValueId b, const DebugContext& context = {});
    ValueId div(ValueId a, ValueId b, const DebugContext& context = {});
    ValueId pow(ValueId a, ValueId b, const DebugContext& context = {});
    ValueId neg(ValueId x, const DebugContext& context = {});
    ValueId abs(ValueId x, const DebugContext& context = {});
    ValueId sqrt(ValueId x, const DebugContext& context = {});
    ValueId exp(ValueId x, const DebugContext& context = {});
    ValueId log(ValueId x, const DebugContext& context = {});
    ValueId erf(ValueId x, const DebugContext& context = {});
    ValueId equal(ValueId a, ValueId b, const DebugContext& context = {});
    ValueId less(ValueId a, ValueId b, const DebugContext& context = {});
    ValueId greater(ValueId a, ValueId b, const DebugContext& context = {});
    ValueId where(ValueId condition, ValueId a, ValueId b, const DebugContext& context = {});
    ValueId cast(ValueId x, ElementType to, const DebugContext& context = {});

    /// No axes means all of them.
    ValueId reduceSum(ValueId x, const Ints& axes = {}, bool keepDims = true, const DebugContext& context = {});
    ValueId reduceMean(ValueId x, const Ints& axes = {}, bool keepDims = true, const DebugContext& context = {});
    ValueId reduceMax(ValueId x, const Ints& axes = {}, bool keepDims = true, const DebugContext& context = {});
    ValueId reduceMin(ValueId x, const Ints& axes = {}, bool keepDims = true, const DebugContext& context = {});
    ValueId argMax(ValueId x, std::int64_t axis, bool keepDims = true, const DebugContext& context = {});

    /// A size of 0 is copied from `x`, and one of -1 takes what is left.
    ValueId reshape(ValueId x, const Ints& shape, const DebugContext& context = {});
    ValueId flatten(ValueId x, std::int64_t axis = 1, const DebugContext& context = {});
    ValueId squeeze(ValueId x, const Ints& axes = {}, const DebugContext& context = {});
    ValueId unsqueeze(ValueId x, const Ints& axes, const DebugContext& context = {});
    ValueId transpose(ValueId x, const Ints& permutation = {}, const DebugContext& context = {});
    ValueId concat(std::vector<ValueId> parts, std::int64_t axis, const DebugContext& context = {});
    std::vector<ValueId> split(ValueId x, const Ints& sizes, std::int64_t axis, const DebugContext& context = {});
    ValueId gather(ValueId x, ValueId indices, std::int64_t axis = 0, const DebugContext& context = {});
    ValueId slice(ValueId x, const Ints& starts, const Ints& ends, const Ints& axes = {}, const Ints& steps = {},
                  const DebugContext& context = {});

    Type type(ValueId value, const DebugContext& context = {}) const;
    std::string name(ValueId value, const DebugContext& context = {}) const;

    /// The records so far, and the place for a DebugInfo of your own.
    Provenance& provenance();

    /// A sealed copy of what is recorded so far, in which every ValueId still holds. Recording may go on.
    std::shared_ptr<const Graph> graph() const;

    /// Writes that graph as an .opscope file, with the source lines around each call.
    void save(const std::string& path) const;

private:
    std::unique_ptr<Recording> recording_;
};

}  // namespace opscope
