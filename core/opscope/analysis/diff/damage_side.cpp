#include <algorithm>
#include <cmath>
#include <set>

#include <opscope/analysis/data_flow.h>
#include <opscope/analysis/diff/canonical.h>
#include <opscope/analysis/diff/damage_side.h>
#include <opscope/base/random.h>

namespace opscope {
namespace {

constexpr std::size_t kSketchSize = 512;

/// The value, if it is one number that the file states.
Tensor scalarConstant(const Graph& graph, ValueId value) {
    const LazyTensor weight = weightBehind(graph, value);
    const bool isNumber = weight.size() == 1 && (isFloat(weight.type()) || isInteger(weight.type()));
    return isNumber && !weight.whyUnavailable() ? weight.load() : Tensor();
}

bool isQuantisedType(ElementType type) {
    return isInteger(type) && bitWidth(type) <= 16;
}

}  // namespace

bool isConversion(const Node& node) {
    return node.op == "Cast" || node.op == "CastLike" || node.op == "Identity" || node.op.ends_with("uantizeLinear");
}

bool isProduct(const Node& node) {
    for (const char* word : {"Conv", "MatMul", "Gemm", "Einsum", "Attention", "LSTM", "GRU", "RNN"}) {
        if (node.op.find(word) != std::string::npos) return true;
    }
    return false;
}

DamageSide::DamageSide(const Graph& source, std::vector<NodeId> partners)
    : graph(source),
      partners_(std::move(partners)),
      varies_(valuesThatVary(source)),
      steps_(source.nodes.size()),
      shapes_(source.values.size()),
      sketches_(source.values.size()) {
    std::size_t step = 0;
    for (const NodeId id : graph.main().nodes) steps_[id.index()] = ++step;
}

NodeId DamageSide::partner(NodeId node) const {
    return node.index() < partners_.size() ? partners_[node.index()] : NodeId();
}

std::size_t DamageSide::readyAfter(ValueId value) const {
    return graph[value].producer ? steps_[graph[value].producer.index()] : 0;
}

void DamageSide::observe(ValueId value, const Datum& datum) {
    if (!varies(value) || !datum.tensor) return;
    shapes_[value.index()] = datum.tensor.shape();
    const Tensor real = decoded(value, datum).tensor;
    if (!isFloat(real.type())) return;
    std::vector<float>& sketch = sketches_[value.index()];
    sketch.resize(std::min(real.size(), kSketchSize));
    Random random(0);  // The same places in every tensor of a size, with no stride that a channel could hide in.
    for (std::size_t i = 0; i < sketch.size(); ++i) {
        const auto place = static_cast<std::size_t>(random.uniform() * static_cast<double>(real.size()));
        sketch[i] = static_cast<float>(real.get(real.size() > kSketchSize ? place : i));
    }
}

double DamageSide::distance(ValueId value, const DamageSide& other, ValueId otherValue) const {
    const std::vector<float>& left = sketches_[value.index()];
    const std::vector<float>& right = other.sketches_[otherValue.index()];
    double noise = 0;
    double energyLeft = 0;
    double energyRight = 0;
    for (std::size_t i = 0; i < left.size(); ++i) {
        const double x = left[i];
        const double y = right[i];
        if (std::isfinite(x) != std::isfinite(y)) return 2;
        if (!std::isfinite(x)) continue;
        noise += (x - y) * (x - y);
        energyLeft += x * x;
        energyRight += y * y;
    }
    return noise == 0 ? 0 : std::sqrt(noise / std::max(energyLeft, energyRight));
}

std::optional<QuantisedGrid> DamageSide::gridAt(const Node& node, std::size_t scaleOperand) const {
    if (scaleOperand >= node.inputs.size() || !node.inputs[scaleOperand]) return std::nullopt;
    const Tensor scale = scalarConstant(graph, node.inputs[scaleOperand]);
    if (!isFloat(scale.type()) || scale.get(0) <= 0) return std::nullopt;
    if (scaleOperand + 1 == node.inputs.size() || !node.inputs[scaleOperand + 1]) return QuantisedGrid{scale.get(0)};
    const Tensor zero = scalarConstant(graph, node.inputs[scaleOperand + 1]);
    if (!zero) return std::nullopt;
    return QuantisedGrid{scale.get(0), zero.get(0), zero.type()};
}

std::optional<QuantisedGrid> DamageSide::integerGrid(ValueId value) const {
    // Every op that reads quantised integers takes their scale and zero point as the next two operands.
    for (const NodeId id : graph[value].consumers) {
        const Node& reader = graph[id];
        if (!reader.op.starts_with("QLinear") && reader.op != "QGemm" && reader.op != "DequantizeLinear") continue;
        const auto place = std::find(reader.inputs.begin(), reader.inputs.end(), value);
        if (auto grid = gridAt(reader, static_cast<std::size_t>(place - reader.inputs.begin()) + 1)) return grid;
    }
    const NodeId maker = graph[value].producer;
    if (maker && (graph[maker].op == "QLinearConv" || graph[maker].op == "QLinearMatMul"))
        return gridAt(graph[maker], 6);
    return std::nullopt;
}

std::optional<QuantisedGrid> DamageSide::gridOf(ValueId value) const {
    const NodeId maker = graph[value].producer;
    return maker && graph[maker].op == "DequantizeLinear" ? gridAt(graph[maker], 1) : integerGrid(value);
}

Datum DamageSide::decoded(ValueId value, const Datum& datum) const {
    const std::optional<QuantisedGrid> grid = isQuantisedType(datum.tensor.type()) ? integerGrid(value) : std::nullopt;
    if (!grid) return datum;
    std::vector<double> elements = datum.tensor.toDoubles();
    for (double& element : elements) element = (element - grid->zero) * grid->scale;
    return Tensor::fromDoubles(ElementType::Float32, datum.tensor.shape(), elements);
}

Datum DamageSide::encoded(ValueId value, const Datum& real, const Datum& own) const {
    const ElementType type = own.tensor.type();
    if (!real.tensor || !own.tensor || real.tensor.shape() != own.tensor.shape()) return own;
    if (real.tensor.type() == type) return real;
    if (!isFloat(real.tensor.type())) return own;
    if (isFloat(type)) return real.tensor.converted(type);
    const std::optional<QuantisedGrid> grid = isQuantisedType(type) ? integerGrid(value) : std::nullopt;
    if (!grid) return own;
    std::vector<double> elements = real.tensor.toDoubles();
    for (double& element : elements) element = std::nearbyint(element / grid->scale) + grid->zero;
    return Tensor::fromDoubles(type, own.tensor.shape(), elements);
}

Stretch DamageSide::stretchTo(ValueId value, const std::vector<ValueId>& marks, std::size_t most) const {
    Stretch stretch;
    std::set<ValueId> starts;
    std::set<NodeId> seen;
    const auto enter = [&](ValueId result) {
        const NodeId maker = graph[result].producer;
        if (maker && seen.insert(maker).second) stretch.nodes.push_back(maker);
    };
    enter(value);
    for (std::size_t next = 0; next < std::min(stretch.nodes.size(), most); ++next) {
        forEachDataRead(graph[stretch.nodes[next]], [&](ValueId read) {
            if (!varies(read)) return;
            if (marks[read.index()]) {
                starts.insert(read);
            } else {
                enter(read);
            }
        });
    }
    std::sort(stretch.nodes.begin(), stretch.nodes.end(),
              [&](NodeId x, NodeId y) { return steps_[x.index()] < steps_[y.index()]; });
    stretch.starts.assign(starts.begin(), starts.end());
    return stretch;
}

}  // namespace opscope
