#include "support/single_op.h"

#include <opscope/base/text.h>
#include <opscope/eval/inference.h>
#include <opscope/eval/interpreter.h>

namespace opscope::test {
namespace {

Graph graphOf(const Op& op, const std::vector<Type>& operands, const std::vector<bool>& present) {
    Graph graph;
    const std::size_t colons = op.name.rfind("::");
    const bool foreign = colons != std::string::npos;
    Node node{.name = "node",
              .domain = foreign ? op.name.substr(0, colons) : "",
              .op = foreign ? op.name.substr(colons + 2) : op.name,
              .version = op.version,
              .attributes = op.attributes};
    for (std::size_t i = 0; i < operands.size(); ++i) {
        node.inputs.push_back(present[i] ? graph.addInput(Graph::kMain, "x" + std::to_string(i), operands[i])
                                         : ValueId());
    }
    for (std::size_t i = 0; i < op.results; ++i)
        node.outputs.push_back(graph.addValue(Graph::kMain, "y" + std::to_string(i)));
    graph.main().outputs = node.outputs;
    graph.info.opsets = {{node.domain, node.version}};
    graph.addNode(std::move(node));
    graph.seal();
    return graph;
}

std::vector<Datum> evaluate(const Op& op, const std::vector<Datum>& operands, bool trackErrors) {
    std::vector<Type> types;
    Feeds feeds;
    for (const Datum& operand : operands) {
        types.push_back(typeOf(operand));
        if (operand) feeds.emplace_back(ValueId(feeds.size()), operand);
    }
    return evaluateGraph(op.graph(types), feeds, {.trackErrors = trackErrors});
}

Dims parseDims(const std::string& text) {
    Dims dims;
    if (text.empty()) return dims;
    for (const std::string_view part : split(text, ',')) dims.push_back(Dim::parse(trim(part)));
    return dims;
}

}  // namespace

Graph Op::graph(const std::vector<Type>& operands) const {
    std::vector<bool> present;
    for (const Type& type : operands) present.push_back(type.kind != TypeKind::Unknown);
    return graphOf(*this, operands, present);
}

Tensor Op::run(const std::vector<Datum>& operands) const {
    return runAll(operands).front().tensor;
}

std::vector<Datum> Op::runAll(const std::vector<Datum>& operands) const {
    return evaluate(*this, operands, false);
}

Datum Op::runBounded(const std::vector<Datum>& operands) const {
    return evaluate(*this, operands, true).front();
}

std::vector<Fact> Op::inferAll(const std::vector<Fact>& operands) const {
    std::vector<Type> types;
    InputFacts inputs;
    for (const Fact& operand : operands) {
        types.push_back(operand.type);
        if (operand.type.kind != TypeKind::Unknown) inputs.emplace_back(ValueId(inputs.size()), operand);
    }
    const Graph single = graph(types);
    requireRunnable(single);
    const GraphTypes inferred = inferTypes(single, inputs);
    if (!inferred.errors.empty()) throw Error(inferred.errors.front());
    std::vector<Fact> facts;
    for (const ValueId output : single.main().outputs) facts.push_back(inferred.facts[output.index()]);
    return facts;
}

std::string Op::infer(const std::vector<Fact>& operands) const {
    return toString(inferAll(operands).front().type);
}

Fact typed(const std::string& dims, ElementType element) {
    return {Type::tensor(element, parseDims(dims))};
}

Fact known(const Tensor& constant) {
    return {typeOf(constant), constant};
}

Fact sizes(const std::string& dims) {
    Dims elements = parseDims(dims);
    if (const std::optional<Shape> values = toShape(elements)) {
        return known(Tensor::fromInts(ElementType::Int64, {std::ssize(*values)}, *values));
    }
    return {Type::tensor(ElementType::Int64, {std::ssize(elements)}), {}, elements};
}

}  // namespace opscope::test
