// Inference follows the contents of small tensors only. Where that leaves a shape open, a second pass folds larger
// constants as a run does, and gives unknown ops their declared results.

#include <algorithm>

#include <opscope/base/progress.h>
#include <opscope/eval/constants.h>
#include <opscope/ir/describe.h>
#include <opscope/load/input_sizes.h>
#include <opscope/load/sized_types.h>
#include <opscope/tensor/allocation.h>

namespace opscope {
namespace {

constexpr std::uint64_t kMostWeightBytes = 1U << 20U;  // Of one that folding reads.
constexpr double kMostFoldedElements = 1U << 26U;      // In all.

class ShapeSettler {
public:
    ShapeSettler(const Graph& graph, GraphTypes& types) : graph_(graph), types_(types), scratch_(graph.values.size()) {
        for (const ValueId input : graph.main().inputs) {
            const std::optional<Dims>& declared = graph[input].declared.dims;
            const std::optional<Shape> shape = types[input].fixedShape();
            if (!declared || !shape || declared->size() != shape->size()) continue;
            for (std::size_t axis = 0; axis < shape->size(); ++axis) {
                if (const auto name = (*declared)[axis].asSymbol()) sizes_[*name] = (*shape)[axis];
            }
        }
    }

    void visit(NodeId id) {
        const Node& node = graph_[id];
        if (std::binary_search(types_.unknownOps.begin(), types_.unknownOps.end(), id)) return takeDeclared(node);
        if (stale_ && subgraphsOf(node).empty()) inferAgain(id);
        if (!isCheap(node)) return;
        try {
            stale_ = foldIfConstant(graph_, id, types_.facts, scratch_) || stale_;
        } catch (const Error&) {  // A weight is missing, or the node is bad. What follows from it stays unknown.
            forEachRead(node, [&](ValueId value) { scratch_[value.index()] = {}; });
        }
        for (const ValueId output : node.outputs) {
            if (output && types_.facts[output.index()].constant) folded_ += elementsOf(output);
        }
    }

private:
    void takeDeclared(const Node& node) {
        for (const ValueId output : node.outputs) {
            if (!output) continue;
            Type type = graph_[output].declared;
            if (type.dims) {
                for (Dim& dim : *type.dims) dim = substituted(dim, sizes_);
            }
            types_.facts[output.index()] = {std::move(type)};
        }
        stale_ = true;
    }

    void inferAgain(NodeId id) {
        const Node& node = graph_[id];
        try {
            std::vector<Fact> fresh = inferNode(graph_, node, types_.facts);
            for (std::size_t i = 0; i < fresh.size(); ++i) {
                if (node.outputs[i]) types_.facts[node.outputs[i].index()] = std::move(fresh[i]);
            }
        } catch (const Error& error) {
            const auto same = [&](const Diagnostic& other) { return other.node == id.index(); };
            if (std::none_of(types_.errors.begin(), types_.errors.end(), same))
                types_.errors.push_back(atNode(error.diagnostic(), graph_, id));
        }
    }

    double elementsOf(ValueId value) const {
        double count = 1;
        for (const std::int64_t size : types_[value].fixedShape().value_or(Shape())) count *= static_cast<double>(size);
        return count;
    }

    bool isCheap(const Node& node) const {
        const auto isLargeWeight = [&](ValueId value) {
            return value && graph_[value].weight && graph_[value].weight.packedBytes() > kMostWeightBytes;
        };
        const auto fits = [&](ValueId value) { return !value || folded_ + elementsOf(value) <= kMostFoldedElements; };
        return std::none_of(node.inputs.begin(), node.inputs.end(), isLargeWeight) &&
               std::all_of(node.outputs.begin(), node.outputs.end(), fits);
    }

    const Graph& graph_;
    GraphTypes& types_;
    std::vector<Datum> scratch_;
    Sizes sizes_;
    double folded_ = 0;
    bool stale_ = false;  // More is known than when inference ran.
};

}  // namespace

SizedTypes sizeTypes(const Model& model, const InputOptions& options, Progress* progress) {
    const Graph& graph = *model.graph;
    SizedInputs inputs = sizeInputs(model, options);
    InputFacts facts;
    facts.reserve(inputs.types.size());
    for (auto& [input, type] : inputs.types) {
        if (const std::optional<Shape> shape = type.fixedShape()) elementCount(*shape);  // Throws past the limits.
        facts.push_back({input, {std::move(type)}});
    }
    SizedTypes sized{inferTypes(graph, facts, progress), std::move(inputs.notes), std::move(inputs.warnings)};

    // Nothing after the last open shape can settle one.
    const std::vector<NodeId>& order = graph.main().nodes;
    const auto isOpen = [&](ValueId value) { return value && !sized.types[value].fixedShape(); };
    const auto leavesOpen = [&](const Node& node) {
        return std::any_of(node.outputs.begin(), node.outputs.end(), isOpen);
    };
    std::size_t end = order.size();
    while (end > 0 && !leavesOpen(graph[order[end - 1]])) --end;
    ShapeSettler settler(graph, sized.types);
    for (std::size_t step = 0; step < end; ++step) {
        advance(progress, "folding constants", step, end);
        settler.visit(order[step]);
    }
    // Other bad nodes leave sizes unknown. To leave out one that is too large would understate every total.
    for (const Diagnostic& error : sized.types.errors) {
        if (error.cause.ends_with(kPastElementLimit)) throw Error(error);
    }
    return sized;
}

}  // namespace opscope
