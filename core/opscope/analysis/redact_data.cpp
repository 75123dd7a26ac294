#include <algorithm>
#include <cmath>

#include <opscope/analysis/data_flow.h>
#include <opscope/analysis/redact_data.h>
#include <opscope/base/random.h>
#include <opscope/base/words.h>
#include <opscope/eval/inference.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

using Role = StandIns::Role;

struct Use {
    std::vector<std::string_view> ops;
    Operands operands;
    Role role;
};

const std::vector<Use>& uses() {
    static const std::vector<Use> table = {
        {{"Reshape", "Expand", "Tile", "Squeeze", "Unsqueeze", "Split", "SplitToSequence", "TopK", "OneHot", "CumSum",
          "CumProd", "Trilu", "Upsample", "CenterCropPad", "AffineGrid", "ReverseSequence", "Compress"},
         {1},
         Role::Shape},
        {{"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceL1", "ReduceL2", "ReduceLogSum",
          "ReduceLogSumExp", "ReduceSumSquare"},
         {1},
         Role::Shape},
        {{"Slice", "Resize", "Col2Im", "DFT"}, {1, 2, 3, 4}, Role::Shape},
        {{"Pad", "STFT"}, {1, 3}, Role::Shape},
        {{"ConstantOfShape", "Range", "HannWindow", "HammingWindow", "BlackmanWindow", "MelWeightMatrix"},
         Operands::all(),
         Role::Shape},
        {{"Loop"}, {0}, Role::Shape},
        {{"MaxUnpool", "NonMaxSuppression"}, {2}, Role::Shape},
        {{"LSTM", "DynamicQuantizeLSTM", "GRU", "RNN"}, {4}, Role::Shape},
        {{"GroupQueryAttention"}, {5, 6}, Role::Shape},
        {{"Gather", "GatherElements", "GatherND", "GatherBlockQuantized", "Scatter", "ScatterElements", "ScatterND",
          "MaxUnpool", "SequenceAt", "SequenceErase", "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"},
         {1},
         Role::Index},
        {{"OneHot"}, {0}, Role::Index},
        {{"RoiAlign", "SequenceInsert", "TensorScatter"}, {2}, Role::Index},
        {{"RotaryEmbedding"}, {1, 3}, Role::Index},
        {{"EmbedLayerNormalization"}, {0, 1, 8}, Role::Index},
        {{"QEmbedLayerNormalization"}, {0, 1}, Role::Index},
        {{"QEmbedLayerNormalization"}, {8, 9, 10, 11, 12}, Role::Scale},
        {{"QuantizeLinear", "DequantizeLinear", "Dropout"}, {1}, Role::Scale},
        {{"QuantizeLinear", "DequantizeLinear"}, {2}, Role::ZeroPoint},
        {{"QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"}, {1, 4, 6}, Role::Scale},
        {{"QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"}, {2, 5, 7}, Role::ZeroPoint},
        {{"ConvInteger", "MatMulInteger"}, {2, 3}, Role::ZeroPoint},
        {{"MatMulNBits", "DynamicQuantizeMatMul", "GatherBlockQuantized"}, {2}, Role::Scale},
        {{"QAttention"}, {3, 4}, Role::Scale},
        {{"QAttention"}, {6, 7}, Role::ZeroPoint},
        {{"DynamicQuantizeLSTM"}, {8, 10}, Role::Scale},
        {{"DynamicQuantizeLSTM"}, {9, 11}, Role::ZeroPoint},
        {{"MatMulNBits"}, {4}, Role::Index},
        {{"BatchNormalization"}, {4}, Role::Positive},
        {{"Sqrt", "Log", "Reciprocal", "Pow"}, {0}, Role::Positive},
        {{"Div", "Mod"}, {1}, Role::Positive},
        {{"Pow"}, {1}, Role::Exponent},
        {{"Clip"}, {1}, Role::Least},
        {{"Clip"}, {2}, Role::Most},
    };
    return table;
}

/// Whether what is asked of the node's result is asked of this operand too.
bool passesRoleOn(const Node& node, std::size_t operand, Role role) {
    const OpDef* op = OpRegistry::global().find(node);
    if (op == nullptr || node.op == "Shape" || node.op == "Size" || op->typeOnly.contains(operand)) return false;
    if (op->moves.contains(operand) || node.op == "Cast" || node.op == "Identity") return true;
    if (role != Role::Shape && role != Role::Index) return false;
    return op->category == OpCategory::Elementwise || op->category == OpCategory::Movement ||
           op->category == OpCategory::Shape || node.op == "ReduceProd";
}

/// By value index: the values on the other side of a body's or function's border that it takes its elements from.
std::vector<std::vector<ValueId>> crossings(const Graph& graph) {
    std::vector<std::vector<ValueId>> sources(graph.values.size());
    const auto link = [&](const std::vector<ValueId>& to, const std::vector<ValueId>& from, bool fromEnd) {
        for (std::size_t i = 0; i < std::min(to.size(), from.size()); ++i) {
            const ValueId target = to[fromEnd ? to.size() - 1 - i : i];
            const ValueId source = from[fromEnd ? from.size() - 1 - i : i];
            if (target && source) sources[target.index()].push_back(source);
        }
    };
    for (const Node& node : graph.nodes) {
        const Function* function = graph.calledFunction(node);
        for (const BlockId block : function != nullptr ? std::vector{function->body} : subgraphsOf(node)) {
            link(graph[block].inputs, node.inputs, function == nullptr);
            link(node.outputs, graph[block].outputs, function == nullptr);
        }
    }
    return sources;
}

/// The operand whose elements a node only converts or rescales, one by one, with constants. Otherwise none.
ValueId convertedOperand(const Node& node, const OpDef& op, const std::vector<bool>& constant) {
    const bool byElement = op.category == OpCategory::Elementwise || op.category == OpCategory::Activation ||
                           op.category == OpCategory::Quantisation;
    ValueId only;
    bool mixes = false;
    forEachDataRead(node, [&](ValueId operand) {
        if (constant[operand.index()]) return;
        mixes = mixes || (only && only != operand);
        only = operand;
    });
    return byElement && !mixes ? only : ValueId();
}

/// Whether the result holds elements of this operand.
bool copiesOperand(const Node& node, const OpDef& op, std::size_t operand) {
    if (isOneOf(node.op, {"Where", "select"})) return operand > 0;
    return op.moves.contains(operand) || (operand == 0 && node.op == "GatherBlockQuantized");
}

/// The size of the axis that a gather or scatter indexes, or 1, for which 0 is the only index.
std::int64_t indexedExtent(const Node& node, const GraphTypes& types) {
    if (node.op != "Gather" && node.op != "GatherElements" && node.op != "ScatterElements") return 1;
    const Attribute* given = node.attributes.find("axis");
    if (!node.inputs[0] || (given != nullptr && given->kind() != AttributeKind::Int)) return 1;
    const Dims dims = types[node.inputs[0]].dims.value_or(Dims());
    std::int64_t axis = given != nullptr ? given->asInt() : 0;
    if (axis < 0) axis += std::ssize(dims);
    if (axis < 0 || axis >= std::ssize(dims)) return 1;
    const Dim& size = dims[static_cast<std::size_t>(axis)];
    return size.isConstant() ? std::max<std::int64_t>(size.value(), 1) : 1;
}

class SyntheticSource final : public TensorSource {
public:
    SyntheticSource(Role role, std::int64_t extent, double deviation, std::uint64_t seed)
        : role_(role),
          extent_(static_cast<std::size_t>(std::max<std::int64_t>(extent, 1))),
          deviation_(deviation),
          seed_(seed) {}

    Tensor load(ElementType type, const Shape& shape) const override {
        if (type == ElementType::String) {
            Strings words(elementCount(shape));
            for (std::size_t i = 0; i < words.size(); ++i) words[i] = "text" + std::to_string(i);
            return Tensor::fromStrings(shape, std::move(words));
        }
        Tensor tensor(type, shape);
        if (isComplex(type)) return tensor;
        Random random(seed_);
        std::vector<double> run;
        for (std::size_t first = 0; first < tensor.size(); first += run.size()) {
            run.resize(std::min<std::size_t>(4096, tensor.size() - first));
            for (std::size_t i = 0; i < run.size(); ++i)
                run[i] = isFloat(type) ? real(random) : whole(random, type, first + i);
            tensor.write(first, run);
        }
        return tensor;
    }

private:
    double real(Random& random) const {
        if (role_ == Role::Exponent) return 2;
        if (role_ == Role::Least) return -1;
        if (role_ == Role::Most) return 4;
        if (role_ == Role::ZeroPoint) return 0;
        if (role_ == Role::Scale) return random.uniform(0.01, 0.03);
        return role_ == Role::Positive || deviation_ == 0 ? random.uniform(0.25, 1) : random.normal(0, deviation_);
    }

    double whole(Random& random, ElementType type, std::size_t position) const {
        const double low = std::max(lowestValue(type), -127.0);
        const double high = std::min(highestValue(type), low < 0 ? 127.0 : 255.0);
        if (role_ == Role::Index) return static_cast<double>(position % extent_);
        if (role_ == Role::ZeroPoint) return low < 0 ? 0 : std::ceil(high / 2);
        if (role_ == Role::Least) return low;
        if (role_ == Role::Most) return high;
        if (role_ != Role::Any) return 1;
        // Wide integers are counts and divisors more often than quantised numbers.
        if (byteWidth(type) >= 4) return static_cast<double>(random.integer(1, 4));
        return std::floor(random.uniform(low, high + 1));
    }

    Role role_;
    std::size_t extent_;
    double deviation_;  // Zero for positive numbers near 1.
    std::uint64_t seed_;
};

}  // namespace

StandIns::StandIns(const Graph& graph) : roles_(graph.values.size()), extents_(graph.values.size()) {
    const GraphTypes types = inferTypes(graph);
    std::vector<ValueId> pending;
    const auto demand = [&](ValueId value, Role role, std::int64_t extent = 1) {
        if (!value) return;
        std::int64_t& known = extents_[value.index()];
        if (role == Role::Index) known = known == 0 ? extent : std::min(known, extent);
        if (role <= roles_[value.index()]) return;
        roles_[value.index()] = role;
        pending.push_back(value);
    };
    for (const Node& node : graph.nodes) {
        for (const Use& use : uses()) {
            if (std::find(use.ops.begin(), use.ops.end(), node.op) == use.ops.end()) continue;
            for (std::size_t i = 0; i < node.inputs.size(); ++i) {
                if (use.operands.contains(i)) demand(node.inputs[i], use.role, indexedExtent(node, types));
            }
        }
    }
    const std::vector<std::vector<ValueId>> sources = crossings(graph);
    while (!pending.empty()) {
        const ValueId value = pending.back();
        pending.pop_back();
        const Role role = roles_[value.index()];
        for (const ValueId source : sources[value.index()]) demand(source, role);
        if (!graph[value].producer) continue;
        const Node& node = graph[graph[value].producer];
        for (std::size_t i = 0; i < node.inputs.size(); ++i) {
            if (passesRoleOn(node, i, role)) demand(node.inputs[i], role);
        }
    }
}

bool StandIns::isStructural(ValueId value, const LazyTensor& tensor) const {
    if (tensor.size() == 0) return true;
    if (!value) return false;
    const ElementType type = tensor.type();
    const Role role = roles_[value.index()];
    // The floats are such as a Resize's scales.
    if (role == Role::Shape)
        return isFloat(type) ? tensor.size() <= 8 : type != ElementType::String && tensor.size() <= 1024;
    if (tensor.size() > 1) return false;
    return type == ElementType::Bool || type == ElementType::Int64 || (role == Role::Index && isInteger(type));
}

LazyTensor StandIns::make(ValueId value, const LazyTensor& like, double deviation) const {
    return {like.type(), like.shape(),
            std::make_shared<SyntheticSource>(value ? roles_[value.index()] : Role::Any,
                                              value ? extents_[value.index()] : 1, deviation, value.index())};
}

LazyTensor StandIns::weight(ValueId value, const LazyTensor& like) const {
    // Vectors and scalars are gains, biases and epsilons. Others are scaled so that a product keeps its operand's size.
    const Shape& shape = like.shape();
    if (shape.size() < 2 || like.size() <= 1) return make(value, like, 0);
    const auto rows = static_cast<double>(shape[0]);
    const double columns = static_cast<double>(like.size()) / rows;
    return make(value, like, 1 / std::sqrt(shape.size() == 2 ? std::max(rows, columns) : columns));
}

Tensor StandIns::input(ValueId value, const Tensor& like) const {
    return make(value, like, 1).load();
}

std::vector<bool> valuesThatShowWeights(const Graph& graph) {
    std::vector<bool> shows(graph.values.size());
    std::vector<ValueId> pending;
    const auto mark = [&](ValueId value) {
        if (value && !shows[value.index()]) pending.push_back(value);
        if (value) shows[value.index()] = true;
    };
    // Mixing a weight with data hides it; copying it, as an embedding does, and casting or scaling the copy do not.
    std::vector<bool> constant(graph.values.size());
    std::vector<std::vector<ValueId>> copies(graph.values.size());
    const std::vector<std::vector<ValueId>> sources = crossings(graph);
    for (std::size_t index = 0; index < graph.values.size(); ++index) {
        const Value& value = graph.values[index];
        // What a body is given differs from call to call, and may be constant.
        constant[index] = value.weight || (!value.producer && value.block != Graph::kMain);
        if (value.weight) mark(ValueId(index));
        for (const ValueId source : sources[index]) copies[source.index()].emplace_back(index);
    }
    for (const Block& block : graph.blocks) {
        for (const NodeId id : block.nodes) {
            const Node& node = graph[id];
            bool allConstant = true;
            forEachRead(node, [&](ValueId value) { allConstant = allConstant && constant[value.index()]; });
            const OpDef* op = OpRegistry::global().find(node);
            const ValueId converted = op != nullptr ? convertedOperand(node, *op, constant) : ValueId();
            for (const ValueId output : node.outputs) {
                if (!output) continue;
                constant[output.index()] = allConstant || node.op == "Shape";
                if (allConstant) mark(output);
                for (std::size_t i = 0; op != nullptr && i < node.inputs.size(); ++i) {
                    if (node.inputs[i] && (node.inputs[i] == converted || copiesOperand(node, *op, i)))
                        copies[node.inputs[i].index()].push_back(output);
                }
            }
        }
    }
    while (!pending.empty()) {
        const ValueId value = pending.back();
        pending.pop_back();
        for (const ValueId copy : copies[value.index()]) mark(copy);
    }
    return shows;
}

}  // namespace opscope
