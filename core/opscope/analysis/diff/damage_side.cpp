#include <algorithm>
#include <cmath>
#include <set>

#include <opscope/analysis/diff/damage_side.h>
#include <opscope/base/random.h>

namespace opscope {
namespace {

constexpr std::size_t kSketchSize = 512;

/// The operands and captures whose elements, and not only whose types, decide a node's results.
template <class Visit>
void forEachDataRead(const Node& node, const Visit& visit) {
    if (node.op == "Shape" || node.op == "Size") return;
    if (node.op == "CastLike" && !node.inputs.empty()) {
        visit(node.inputs[0]);
    } else {
        forEachRead(node, visit);
    }
}

/// The value, if it is one number that the file states.
Tensor scalarConstant(const Graph& graph, ValueId id) {
    const Value& value = graph[id];
    Tensor tensor;
    if (value.weight && value.weight.size() == 1 && !value.weight.whyUnavailable()) tensor = value.weight.load();
    if (value.producer && graph[value.producer].op == "Constant")
        tensor = evaluateNode(graph, value.producer, {}).at(0).tensor;
    return tensor.size() == 1 && (isFloat(tensor.type()) || isInteger(tensor.type())) ? tensor : Tensor();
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
      varies_(source.values.size()),
      steps_(source.nodes.size()),
      shapes_(source.values.size()),
      sketches_(source.values.size()) {
    for (const ValueId input : requiredInputs(graph)) varies_[input.index()] = true;
    std::size_t step = 0;
    for (const NodeId id : graph.main().nodes) {
        steps_[id.index()] = ++step;
        bool any = false;
        forEachDataRead(graph[id], [&](ValueId read) { any = any || varies(read); });
        for (const ValueId output : graph[id].outputs) {
            if (output) varies_[output.index()] = any;
        }
    }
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

SteppedRun::SteppedRun(const Graph& graph, const Feeds& feeds, const InterpreterOptions& options)
    : graph_(&graph),
      options_(options),
      values_(graph.values.size()),
      altered_(graph.values.size()),
      lastStep_(graph.values.size()) {
    for (const auto& [input, datum] : feeds) values_[input.index()] = datum;
    for (std::size_t step = 0; step < graph.main().nodes.size(); ++step)
        forEachRead(graph[graph.main().nodes[step]], [&](ValueId read) { lastStep_[read.index()] = step; });
    for (const ValueId output : graph.main().outputs) lastStep_[output.index()] = SIZE_MAX;
}

const Node& SteppedRun::step(const SteppedRun* twin) {
    const std::vector<NodeId>& order = graph_->main().nodes;
    if (done_ > 0) {
        const auto release = [&](ValueId value) {
            if (value && lastStep_[value.index()] < done_) values_[value.index()] = {};
        };
        const Node& previous = (*graph_)[order[done_ - 1]];
        forEachRead(previous, release);
        for (const ValueId output : previous.outputs) release(output);
    }
    const NodeId id = order[done_++];
    const Node& node = (*graph_)[id];
    bool altered = false;
    forEachDataRead(node, [&](ValueId read) { altered = altered || (read && altered_[read.index()]); });
    const bool lent = twin != nullptr && !altered;
    std::vector<Datum> results = lent ? std::vector<Datum>() : evaluateNode(*graph_, id, values_, options_);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        const ValueId output = node.outputs[i];
        if (!output) continue;
        values_[output.index()] = lent ? twin->value(output) : std::move(results[i]);
        altered_[output.index()] = altered;
    }
    return node;
}

Datum SteppedRun::value(ValueId id) const {
    const LazyTensor& weight = (*graph_)[id].weight;
    return !values_[id.index()] && weight ? Datum(weight.load()) : values_[id.index()];
}

void SteppedRun::replace(ValueId id, Datum datum) {
    values_[id.index()] = std::move(datum);
    altered_[id.index()] = true;
}

}  // namespace opscope
