#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include <opscope/load/input_uses.h>

namespace opscope {
namespace {

using Meaning = InputUses::Meaning;

/// Ops whose results hold elements of their first operand.
constexpr std::string_view kMovers[] = {"CastLike", "Compress", "Expand",  "Flatten",   "Gather",    "GatherElements",
                                        "GatherND", "Identity", "Pad",     "ReduceMax", "ReduceMin", "Reshape",
                                        "Slice",    "Split",    "Squeeze", "Tile",      "Transpose", "Unsqueeze"};

/// An operand with a meaning, or one that an axis of another operand limits.
struct Reader {
    std::string_view op;
    std::size_t operand = 0;
    Meaning meaning = Meaning::None;
    int table = -1;
    std::int64_t axis = 0;
    std::string_view axisAttribute;  // Overrides `axis`.
};

constexpr Reader kReaders[] = {
    {"Gather", 1, Meaning::None, 0, 0, "axis"},
    {"GatherElements", 1, Meaning::None, 0, 0, "axis"},
    {"GatherBlockQuantized", 1, Meaning::None, 0, 0, "gather_axis"},
    {"Scatter", 1, Meaning::Targets, 0, 0, "axis"},
    {"ScatterElements", 1, Meaning::Targets, 0, 0, "axis"},
    {"EmbedLayerNormalization", 0, Meaning::None, 2},
    {"EmbedLayerNormalization", 1, Meaning::None, 4},
    {"EmbedLayerNormalization", 8, Meaning::None, 3},
    {"QEmbedLayerNormalization", 0, Meaning::None, 2},
    {"QEmbedLayerNormalization", 1, Meaning::None, 4},
    {"RotaryEmbedding", 1, Meaning::None, 2},  // The positions of com.microsoft's; then those of ONNX's.
    {"RotaryEmbedding", 3, Meaning::None, 1},
    {"NegativeLogLikelihoodLoss", 1, Meaning::None, 0, 1},
    {"SoftmaxCrossEntropyLoss", 1, Meaning::None, 0, 1},
    {"RoiAlign", 2, Meaning::None, 0},
    {"RNN", 4, Meaning::Lengths, 0, 0, "layout"},
    {"GRU", 4, Meaning::Lengths, 0, 0, "layout"},
    {"LSTM", 4, Meaning::Lengths, 0, 0, "layout"},
    {"DynamicQuantizeLSTM", 4, Meaning::Lengths, 0},
    {"ReverseSequence", 1, Meaning::Lengths, 0, 0, "time_axis"},
    {"TopK", 1, Meaning::Count, 0, -1, "axis"},
    {"Loop", 0, Meaning::Count},
    {"GroupQueryAttention", 5, Meaning::LastIndex},
    {"GroupQueryAttention", 6, Meaning::TotalLength},
    {"Attention", 3, Meaning::AdditiveMask},
    {"Add", 0, Meaning::AdditiveMask},
    {"Add", 1, Meaning::AdditiveMask},
    {"Log", 0, Meaning::Positive},
    {"Sqrt", 0, Meaning::Positive},
    {"BatchNormalization", 4, Meaning::Positive},
    {"QuantizeLinear", 1, Meaning::Positive},
    {"DequantizeLinear", 1, Meaning::Positive},
    {"Dropout", 2, Meaning::Training},
    {"Resize", 2, Meaning::Scales},
    {"Upsample", 1, Meaning::Scales},
};

std::int64_t intOr(const Node& node, std::string_view name, std::int64_t otherwise) {
    const Attribute* stated = name.empty() ? nullptr : node.attributes.find(name);
    return stated != nullptr && stated->kind() == AttributeKind::Int ? stated->asInt() : otherwise;
}

/// A value that holds the input's elements, each times `scale` and plus something in `shift`.
struct Reach {
    ValueId value;
    bool whole = false;  // Whether they have been integers on the way.
    double scale = 1;    // Zero once only their truth is left.
    ValueRange shift;
    std::vector<NodeId> calls;  // Of the functions that it is inside, the outermost first.
};

class Follower {
public:
    Follower(const Graph& graph, FunctionRef<const GraphTypes&()> types) : graph_(graph), types_(types) {}

    InputUses run(ValueId input) {
        // Paths with different shifts can multiply at every node.
        constexpr std::size_t kMostReaches = 100'000;
        pass({.whole = isInteger(graph_[input].declared.element)}, input);
        while (!pending_.empty() && seen_.size() < kMostReaches) {
            const Reach reach = std::move(pending_.back());
            pending_.pop_back();
            for (const NodeId id : graph_[reach.value].consumers) {
                const Node& node = graph_[id];
                for (std::size_t operand = 0; operand < node.inputs.size(); ++operand) {
                    if (node.inputs[operand] == reach.value) read(reach, id, operand);
                }
                for (const BlockId block : subgraphsOf(node)) leave(reach, block);
            }
            leave(reach, graph_[reach.value].block);
        }
        if (uses_.valid && uses_.valid->low > uses_.valid->high) uses_.valid.reset();
        return uses_;
    }

private:
    void pass(Reach reach, ValueId to) {
        const NodeId call = reach.calls.empty() ? NodeId() : reach.calls.back();
        if (!to || !seen_.emplace(to, call, reach.scale, reach.shift.low, reach.shift.high).second) return;
        reach.value = to;
        pending_.push_back(std::move(reach));
    }

    void pass(const Reach& reach, const std::vector<ValueId>& values, std::size_t position) {
        if (position < values.size()) pass(reach, values[position]);
    }

    /// Goes on from a block's outputs to the results of the node that runs it.
    void leave(const Reach& reach, BlockId id) {
        const Block& block = graph_[id];
        for (std::size_t position = 0; position < block.outputs.size(); ++position) {
            if (block.outputs[position] != reach.value) continue;
            if (block.owner) {
                const std::size_t skipped = graph_[block.owner].op == "Loop" ? 1 : 0;  // Its condition.
                if (position >= skipped) pass(reach, graph_[block.owner].outputs, position - skipped);
            } else if (!reach.calls.empty()) {
                Reach outer = reach;
                outer.calls.pop_back();
                pass(outer, graph_[reach.calls.back()].outputs, position);
            }
        }
    }

    void read(Reach reach, NodeId id, std::size_t operand) {
        const Node& node = graph_[id];
        if (const Function* function = graph_.calledFunction(node)) {
            reach.calls.push_back(id);
            return pass(reach, graph_[function->body].inputs, operand);
        }
        noteReader(reach, node, operand);
        if (!node.domain.empty()) return;
        if (node.op == "Loop" || node.op == "Scan") {
            if (node.op == "Loop" && operand == 0) {  // The last iteration's number is one less than the count.
                reach.shift = {reach.shift.low - 1, reach.shift.high - 1};
            }
            for (const BlockId body : subgraphsOf(node)) pass(reach, graph_[body].inputs, operand);
        } else if (node.op == "Cast") {
            const ElementType to = elementTypeNumbered(intOr(node, "to", 0)).value_or(ElementType::Undefined);
            if (to == ElementType::Bool) reach.scale = 0;
            reach.whole = reach.whole || isInteger(to);
            pass(reach, node.outputs, 0);
        } else if (node.op == "Add" || node.op == "Mul" || (node.op == "Sub" && operand == 0)) {
            if (reach.whole) shift(reach, node, operand);
        } else if (node.op == "Concat" || (node.op == "Where" && operand > 0) ||
                   (operand == 0 && std::count(std::begin(kMovers), std::end(kMovers), node.op) > 0)) {
            for (const ValueId result : node.outputs) pass(reach, result);
        }
    }

    void shift(Reach reach, const Node& node, std::size_t operand) {
        const std::optional<ValueRange> other = constantRange(reach, node, operand == 0 ? 1 : 0);
        if (!other) return;
        const auto [low, high] = reach.shift;
        if (node.op == "Add") {
            reach.shift = {low + other->low, high + other->high};
        } else if (node.op == "Sub") {
            reach.shift = {low - other->high, high - other->low};
        } else if (other->low == other->high && other->low > 0) {
            reach.scale *= other->low;
            reach.shift = {low * other->low, high * other->low};
        } else {
            return;
        }
        if (std::isfinite(reach.scale + reach.shift.high - reach.shift.low)) pass(reach, node.outputs, 0);
    }

    void noteReader(const Reach& reach, const Node& node, std::size_t operand) {
        for (const Reader& reader : kReaders) {
            if (reader.op != node.op || reader.operand != operand) continue;
            mean(reader.meaning);
            if (reader.table < 0 || !reach.whole) continue;
            const bool counts = reader.meaning == Meaning::Lengths || reader.meaning == Meaning::Count;
            limit(reach, extent(reach, node, reader.table, intOr(node, reader.axisAttribute, reader.axis)), counts);
        }
        if (node.op == "Where" && operand == 0) {
            constexpr double kHiddenScore = -1000;
            const std::optional<ValueRange> chosen = constantRange(reach, node, 1);
            if (chosen && chosen->high <= kHiddenScore) mean(Meaning::HidingMask);
        } else if ((node.op == "GatherND" || node.op == "ScatterND") && operand == 1) {
            if (node.op == "ScatterND") mean(Meaning::Targets);
            const std::int64_t first = std::max<std::int64_t>(intOr(node, "batch_dims", 0), 0);
            const std::int64_t axes = extent(reach, node, 1, -1);
            for (std::int64_t k = 0; k < axes && extent(reach, node, 0, first + k) > 0; ++k) {
                limit(reach, extent(reach, node, 0, first + k), false);
            }
        } else if (node.op == "OneHot" && operand == 0) {
            limit(reach, constantRange(reach, node, 1).value_or(ValueRange()).low, false);
        } else if (node.op == "Reshape" && operand == 1 && !graph_[reach.value].producer) {
            mean(Meaning::NewShape);
            uses_.reshaped = factOfOperand(reach, node, 0).type.fixedShape().value_or(Shape());
        }
    }

    /// Almost anything may be added, so that meaning gives way to the others.
    void mean(Meaning meaning) {
        if (meaning == Meaning::None) return;
        if (uses_.meaning == Meaning::None || uses_.meaning == Meaning::AdditiveMask) uses_.meaning = meaning;
    }

    /// The reached elements must be indices below `size`, or counts from 1 to `size`.
    void limit(const Reach& reach, double size, bool counts) {
        if (!(size >= 1) || reach.scale == 0) return;
        const double first = counts ? 1 : 0;
        const ValueRange range{std::max(0.0, std::ceil((first - reach.shift.low) / reach.scale)),
                               std::floor((first + size - 1 - reach.shift.high) / reach.scale)};
        const ValueRange before = uses_.valid.value_or(range);
        uses_.valid = {std::max(before.low, range.low), std::min(before.high, range.high)};
    }

    /// A function's input is looked up at its call, since the calls may have nothing in common.
    const Fact& factOfOperand(const Reach& reach, const Node& node, std::size_t operand) const {
        static const Fact unknown;
        ValueId value = operand < node.inputs.size() ? node.inputs[operand] : ValueId();
        for (auto call = reach.calls.rbegin(); value && call != reach.calls.rend(); ++call) {
            const std::vector<ValueId>& formal = graph_[graph_.calledFunction(graph_[*call])->body].inputs;
            const auto position = std::size_t(std::find(formal.begin(), formal.end(), value) - formal.begin());
            if (position >= std::min(formal.size(), graph_[*call].inputs.size())) break;
            value = graph_[*call].inputs[position];
        }
        return value ? types_().facts[value.index()] : unknown;
    }

    /// The size of an operand's axis, or 0 if it is not known.
    std::int64_t extent(const Reach& reach, const Node& node, std::size_t operand, std::int64_t axis) const {
        const std::optional<Dims>& dims = factOfOperand(reach, node, operand).type.dims;
        if (!dims || axis < -std::ssize(*dims) || axis >= std::ssize(*dims)) return 0;
        const Dim& size = (*dims)[axis < 0 ? axis + std::ssize(*dims) : axis];
        return size.isConstant() ? size.value() : 0;
    }

    std::optional<ValueRange> constantRange(const Reach& reach, const Node& node, std::size_t operand) const {
        constexpr std::size_t kMostRead = 65'536;
        const LazyTensor& known = factOfOperand(reach, node, operand).constant;
        if (!known || known.whyUnavailable() || known.size() == 0 || known.size() > kMostRead) return std::nullopt;
        if (!isFloat(known.type()) && !isInteger(known.type())) return std::nullopt;
        const std::vector<double> values = known.load().toDoubles();
        const auto [low, high] = std::minmax_element(values.begin(), values.end());
        return ValueRange{*low, *high};
    }

    const Graph& graph_;
    FunctionRef<const GraphTypes&()> types_;
    std::vector<Reach> pending_;
    std::set<std::tuple<ValueId, NodeId, double, double, double>> seen_;
    InputUses uses_;
};

}  // namespace

InputUses findUses(const Graph& graph, ValueId input, FunctionRef<const GraphTypes&()> types) {
    return Follower(graph, types).run(input);
}

}  // namespace opscope
