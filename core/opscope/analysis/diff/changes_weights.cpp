#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include <opscope/analysis/diff/changes.h>
#include <opscope/base/hash.h>
#include <opscope/base/text.h>
#include <opscope/ir/describe.h>

namespace opscope {
namespace {

constexpr std::size_t kMostShown = 8;

/// In elements. A weight up to this size may be a shape or a setting, so it is read even when weights are ignored.
constexpr std::size_t kSmallWeight = 64;

constexpr auto kSettings = std::to_array<Setting>({{"Squeeze", "axes", 1},
                                                   {"Unsqueeze", "axes", 1},
                                                   {"Reduce", "axes", 1},
                                                   {"Split", "split", 1},
                                                   {"Pad", "pads", 1},
                                                   {"Pad", "value", 2},
                                                   {"Pad", "axes", 3},
                                                   {"Clip", "min", 1},
                                                   {"Clip", "max", 2},
                                                   {"Slice", "starts", 1},
                                                   {"Slice", "ends", 2},
                                                   {"Slice", "axes", 3},
                                                   {"Slice", "steps", 4},
                                                   {"TopK", "k", 1},
                                                   {"CumSum", "axis", 1},
                                                   {"Dropout", "ratio", 1}});

/// Whether an operand only gives a shape, at once or after at most `steps` nodes that assemble one.
bool givesShape(const Graph& graph, const Node& node, std::size_t position, int steps) {
    if (!node.domain.empty()) return false;
    if (node.op == "Reshape" || node.op == "Expand") return position == 1;
    if (node.op == "ConstantOfShape") return true;
    if (node.op == "Resize") return position == 3;
    const bool assembles = node.op == "Concat" || (position == 0 && (node.op == "Unsqueeze" || node.op == "Identity"));
    if (!assembles || steps == 0 || node.outputs.empty() || !node.outputs[0]) return false;
    const std::vector<NodeId>& readers = graph[node.outputs[0]].consumers;
    return !readers.empty() && std::all_of(readers.begin(), readers.end(), [&](NodeId id) {
        const std::vector<ValueId>& operands = graph[id].inputs;
        const auto at = std::find(operands.begin(), operands.end(), node.outputs[0]);
        return at != operands.end() &&
               givesShape(graph, graph[id], static_cast<std::size_t>(at - operands.begin()), steps - 1);
    });
}

/// A complex tensor as pairs of reals.
Tensor asReal(Tensor tensor) {
    if (!isComplex(tensor.type())) return tensor;
    Tensor parts(tensor.type() == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64,
                 {static_cast<std::int64_t>(tensor.size()), 2});
    std::copy(tensor.bytes().begin(), tensor.bytes().end(), parts.mutableBytes().begin());
    return parts;
}

void measureNumbers(const Tensor& a, const Tensor& b, WeightDelta& delta) {
    constexpr std::size_t kRun = 4096;
    std::vector<double> x(std::min(kRun, a.size()));
    std::vector<double> y(x.size());
    // The wider exponent keeps the squares of any float64 finite.
    long double squaresA = 0;
    long double squaresB = 0;
    long double squaresApart = 0;
    for (std::size_t first = 0; first < a.size(); first += kRun) {
        const std::size_t count = std::min(kRun, a.size() - first);
        a.read(first, std::span(x).first(count));
        b.read(first, std::span(y).first(count));
        for (std::size_t i = 0; i < count; ++i) {
            if (std::isfinite(x[i])) squaresA += static_cast<long double>(x[i]) * x[i];
            if (std::isfinite(y[i])) squaresB += static_cast<long double>(y[i]) * y[i];
            if (x[i] == y[i] || (std::isnan(x[i]) && std::isnan(y[i]))) continue;
            const double apart = std::isnan(x[i] - y[i]) ? std::numeric_limits<double>::infinity() : x[i] - y[i];
            ++delta.changedElements;
            delta.largest = std::max(delta.largest, std::abs(apart));
            squaresApart += static_cast<long double>(apart) * apart;
        }
    }
    if (squaresApart > 0) delta.relative = static_cast<double>(std::sqrt(squaresApart / std::max(squaresA, squaresB)));
}

/// By their bits, which also tell apart the two zeros, and integers that a double cannot.
std::uint64_t countChanged(const Tensor& a, const Tensor& b) {
    std::uint64_t count = 0;
    const std::size_t width = byteWidth(a.type());
    for (std::size_t i = 0; i < a.size(); ++i) {
        const bool same = a.type() == ElementType::String
                              ? a.strings()[i] == b.strings()[i]
                              : std::memcmp(&a.bytes()[i * width], &b.bytes()[i * width], width) == 0;
        if (!same) ++count;
    }
    return count;
}

std::string typeText(const LazyTensor& weight) {
    return toString(Type::fixed(weight.type(), weight.shape()));
}

}  // namespace

std::vector<Setting> settingsOf(const Node& node) {
    std::vector<Setting> found;
    if (!node.domain.empty()) return found;
    const std::string_view family = node.op.starts_with("Reduce") ? "Reduce" : std::string_view(node.op);
    for (const Setting& setting : kSettings) {
        if (setting.op == family) found.push_back(setting);
    }
    return found;
}

ChangeKind kindOfWeightChange(const Graph& graph, NodeId reader, std::size_t position) {
    if (!reader) return ChangeKind::Weight;
    if (givesShape(graph, graph[reader], position, 3)) return ChangeKind::Shape;
    for (const Setting& setting : settingsOf(graph[reader])) {
        if (setting.position == position) return ChangeKind::Attribute;
    }
    return ChangeKind::Weight;
}

std::string describeWeight(const LazyTensor& weight) {
    if (weight.size() > kMostShown || weight.whyUnavailable()) return typeText(weight);
    try {
        return previewElements(weight.load(), kMostShown);
    } catch (const Error&) {
        return typeText(weight);
    }
}

std::optional<WeightDelta> measureDelta(const LazyTensor& a, const LazyTensor& b) {
    if (a.shape() != b.shape() || a.whyUnavailable() || b.whyUnavailable()) return std::nullopt;
    const bool sameType = a.type() == b.type();
    const auto isReal = [](ElementType type) { return type != ElementType::String && !isComplex(type); };
    if (!sameType && !(isReal(a.type()) && isReal(b.type()))) return std::nullopt;
    try {
        const Tensor x = a.load();
        const Tensor y = b.load();
        WeightDelta delta{.elements = x.size()};
        if (x.type() != ElementType::String) measureNumbers(asReal(x), asReal(y), delta);
        if (sameType) delta.changedElements = countChanged(x, y);
        return delta;
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::uint64_t ChangeFinder::weightKey(const PairedSide& side, ValueId value) const {
    if (ignores(ChangeKind::Weight)) {
        const LazyTensor weight = weightBehind(side.graph, value);
        if (weight.size() > kSmallWeight) return hashText(typeText(weight));
    }
    return side.weights.key(value);
}

void ChangeFinder::ofWeights(ValueIds values, const std::string& subject, ChangeKind kind, Changes& changes) {
    const LazyTensor x = weightBehind(a_.graph, values.first);
    const LazyTensor y = weightBehind(b_.graph, values.second);
    const bool sameType = x.type() == y.type();
    const bool sameShape = x.shape() == y.shape();
    const auto delta = [&] {
        const auto [entry, fresh] = deltas_.try_emplace(values);
        if (fresh) entry->second = measureDelta(x, y);
        return entry->second;
    };

    if (!sameType) {
        changes.push_back(changeOf(ChangeKind::ElementType, subject, typeText(x), typeText(y), values));
        if (!ignores(ChangeKind::Weight)) changes.back().delta = delta();
    }
    if (!sameShape) {
        // A longer list of axes is another list, whatever its shape.
        const bool list = kind != ChangeKind::Weight && x.shape().size() == y.shape().size();
        changes.push_back(list ? changeOf(kind, subject, describeWeight(x), describeWeight(y), values)
                               : changeOf(ChangeKind::Shape, subject, typeText(x), typeText(y), values));
        return;
    }
    if (ignores(kind) || (!sameType && !ignores(ChangeKind::ElementType))) return;

    const std::optional<std::uint64_t> hashA = a_.weights.contentHash(values.first);
    const std::optional<std::uint64_t> hashB = b_.weights.contentHash(values.second);
    if (!hashA) noteUnchecked(x, labelOf(a_.graph, values.first));
    if (!hashB) noteUnchecked(y, labelOf(b_.graph, values.second));
    if (!hashA || !hashB || *hashA == *hashB) return;

    const std::optional<WeightDelta> measured = delta();
    if (!sameType && measured && measured->changedElements == 0) return;
    changes.push_back(changeOf(kind, subject, describeWeight(x), describeWeight(y), values));
    if (kind == ChangeKind::Weight) changes.back().delta = measured;
}

void ChangeFinder::noteUnchecked(const LazyTensor& tensor, const std::string& name) {
    Diagnostic why;
    why.cause = "the elements cannot be read";
    try {
        tensor.load();
    } catch (const Error& error) {
        why = error.diagnostic();
    }
    auto& [first, names] = unreadable_.try_emplace(why.remedy, why, Strings()).first->second;
    names.push_back(name);
}

std::vector<Diagnostic> ChangeFinder::unchecked() const {
    std::vector<Diagnostic> all;
    for (const auto& entry : unreadable_) {
        auto [why, names] = entry.second;
        std::sort(names.begin(), names.end());
        names.erase(std::unique(names.begin(), names.end()), names.end());
        why.cause = countOf(names.size(), "weight") + " could not be compared: " + why.cause;
        why.notes.push_back("not compared: " + listOf(names));
        all.push_back(std::move(why));
    }
    return all;
}

}  // namespace opscope
