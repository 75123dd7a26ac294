#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include <opscope/base/hash.h>
#include <opscope/base/random.h>
#include <opscope/load/input_shapes.h>
#include <opscope/load/input_values.h>

namespace opscope {
namespace {

/// Ops whose result holds elements of their first operand.
constexpr std::string_view kMovers[] = {"Cast",  "CastLike", "Expand",  "Flatten", "Gather",    "Identity", "Reshape",
                                        "Slice", "Split",    "Squeeze", "Tile",    "Transpose", "Unsqueeze"};

bool passesOn(const Node& node, std::size_t operand) {
    if (!node.domain.empty()) return false;
    if (node.op == "Concat" || (node.op == "Where" && operand > 0)) return true;
    return operand == 0 && std::count(std::begin(kMovers), std::end(kMovers), node.op) > 0;
}

bool nameHas(std::string name, std::string_view word) {
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return name.find(word) != std::string::npos;
}

std::size_t rowLength(const Tensor& tensor) {
    return tensor.rank() == 0 ? 1 : static_cast<std::size_t>(tensor.shape().back());
}

/// Ones, with padding at the end of every row but the first. No row is all padding, which would give NaN.
void fillMask(Tensor& tensor, Random& random) {
    const std::size_t length = rowLength(tensor);
    for (std::size_t start = 0; start < tensor.size(); start += length) {
        const std::size_t padding = start == 0 || length < 2 ? 0 : random.integer(1, std::int64_t(length / 2));
        for (std::size_t i = 0; i < length - padding; ++i) tensor.set(start + i, 1);
    }
}

void fillPositions(Tensor& tensor, std::optional<std::int64_t> limit) {
    const std::size_t length = rowLength(tensor);
    for (std::size_t i = 0; i < tensor.size(); ++i) {
        const auto position = static_cast<std::int64_t>(i % length);
        tensor.setInt(i, limit ? position % *limit : position);
    }
}

void fillUniform(Tensor& tensor, ValueRange range, Random& random) {
    const ElementType type = tensor.type();
    const bool whole = !isFloat(type);
    constexpr double kLargestWhole = 0x1p62;  // Converts to int64 exactly.
    const double low = std::max(whole ? std::max(std::ceil(range.low), -kLargestWhole) : range.low, lowestValue(type));
    const double high =
        std::min(whole ? std::min(std::floor(range.high), kLargestWhole) : range.high, highestValue(type));
    if (low > high) {
        fail(fmt::format("no {} lies in the range [{}, {}]", toString(type), range.low, range.high),
             "give this input a range of its own, as in --val-range NAME:[0,100]");
    }
    std::vector<double> run;
    for (std::size_t first = 0; first < tensor.size(); first += run.size()) {
        run.resize(std::min<std::size_t>(4096, tensor.size() - first));
        for (double& value : run) {
            value = whole ? double(random.integer(std::int64_t(low), std::int64_t(high))) : random.uniform(low, high);
        }
        tensor.write(first, run);
    }
}

ValueRange usualRange(ElementType type) {
    if (isFloat(type)) return {-1, 1};
    // Narrow integers are pixels or quantised data. Wide ones are counts, divisors or steps, for which 0 is special.
    return bitWidth(type) <= 8 ? ValueRange{lowestValue(type), highestValue(type)} : ValueRange{1, 4};
}

Tensor randomComplex(ElementType type, const Shape& shape, ValueRange range, Random& random) {
    Tensor tensor(type, shape);
    Tensor parts = Tensor::wrap(type == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64,
                                {2 * std::int64_t(tensor.size())}, tensor.mutableBytes().data());
    fillUniform(parts, range, random);
    return tensor;
}

}  // namespace

Tensor InputGenerator::generate(ValueId input, const std::optional<ValueRange>& range) {
    const std::vector<ValueId>& inputs = graph_.main().inputs;
    Random random(hashCombine(seed_, std::find(inputs.begin(), inputs.end(), input) - inputs.begin()));
    const Value& value = graph_[input];
    const ElementType type = value.declared.element;
    const Shape& shape = shapes_.at(input);
    if (type == ElementType::Undefined || type == ElementType::String) {
        fail(type == ElementType::String ? "strings cannot be generated" : "the model gives no element type for it",
             "give it with --inputs");
    }
    if (isComplex(type)) return randomComplex(type, shape, range.value_or(ValueRange{-1, 1}), random);

    Tensor tensor(type, shape);
    const std::optional<std::int64_t> limit = range || !isInteger(type) ? std::nullopt : indexLimit(input);
    if (range) {
        fillUniform(tensor, *range, random);
    } else if (nameHas(value.name, "mask") && limit.value_or(2) >= 2) {
        fillMask(tensor, random);
    } else if (isInteger(type) && nameHas(value.name, "position")) {
        fillPositions(tensor, limit);
    } else {
        fillUniform(tensor, limit ? ValueRange{0, double(*limit - 1)} : usualRange(type), random);
    }
    return tensor;
}

/// The smallest axis that the input's elements index, following them through ops that only move them.
std::optional<std::int64_t> InputGenerator::indexLimit(ValueId input) {
    std::optional<std::int64_t> limit;
    std::set<ValueId> seen;
    std::vector<ValueId> pending = {input};
    const auto follow = [&](const Node& node, ValueId value) {
        const Function* function = graph_.calledFunction(node);
        for (std::size_t operand = 0; operand < node.inputs.size(); ++operand) {
            if (node.inputs[operand] != value) continue;
            if (function != nullptr && operand < graph_[function->body].inputs.size()) {
                pending.push_back(graph_[function->body].inputs[operand]);
            } else if (passesOn(node, operand)) {
                pending.insert(pending.end(), node.outputs.begin(), node.outputs.end());
            } else if (const std::optional<std::int64_t> extent = extentIndexed(node, operand)) {
                limit = std::min(limit.value_or(*extent), *extent);
            }
        }
    };
    while (!pending.empty()) {
        const ValueId value = pending.back();
        pending.pop_back();
        if (!value || !seen.insert(value).second) continue;
        for (const NodeId reader : graph_[value].consumers) follow(graph_[reader], value);
    }
    return limit;
}

/// The size of the axis that an operand of `node` indexes, if it indexes one.
std::optional<std::int64_t> InputGenerator::extentIndexed(const Node& node, std::size_t operand) {
    std::size_t table = 0;
    std::int64_t axis = 0;
    if (node.op == "EmbedLayerNormalization" && operand < 2) {
        table = operand == 0 ? 2 : 4;
    } else if (operand == 1 && (node.op == "Gather" || node.op == "GatherElements" || node.op == "ScatterElements")) {
        const Attribute* stated = node.attributes.find("axis");
        if (stated != nullptr && stated->kind() == AttributeKind::Int) axis = stated->asInt();
    } else {
        return std::nullopt;
    }
    if (table >= node.inputs.size() || !node.inputs[table]) return std::nullopt;
    if (!types_) types_ = inferWithShapes(graph_, shapes_);
    const std::optional<Dims>& dims = (*types_)[node.inputs[table]].dims;
    if (!dims || axis < -std::ssize(*dims) || axis >= std::ssize(*dims)) return std::nullopt;
    const Dim& extent = (*dims)[axis < 0 ? axis + std::ssize(*dims) : axis];
    return extent.isConstant() && extent.value() > 0 ? std::optional(extent.value()) : std::nullopt;
}

}  // namespace opscope
