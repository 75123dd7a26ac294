#include <utility>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/builder/hlo_builder.h>
#include <opscope/builder/hlo_rules.h>
#include <opscope/builder/recording.h>
#include <opscope/formats/stablehlo/hlo_export.h>

namespace opscope::hlo {
namespace {

opscope::Type checkedType(const Type& type, const DebugContext& context) {
    try {
        return type.graphType();
    } catch (...) {
        rethrowAt(toString(context.location()));
    }
}

/// The context, named `stem` and `position` if it has no name of its own.
DebugContext numbered(const DebugContext& context, std::string_view stem, std::size_t position) {
    return context.name().empty() ? DebugContext(context, fmt::format("{}{}", stem, position)) : context;
}

void requireMain(const Recording& recording, std::string_view method, const DebugContext& context) {
    if (recording.block() == Graph::kMain) return;
    throw Error({.cause = fmt::format("{}() is called inside a region", method),
                 .place = toString(context.location()),
                 .remedy = "use the lambda's arguments, and return its results"});
}

Graph programOf(const Recording& recording) {
    Graph graph = recording.sealedCopy();
    graph.info.format = "stablehlo";
    std::erase_if(graph.info.opsets, [](const Opset& opset) { return opset.domain.empty(); });
    return graph;
}

}  // namespace

OpenScope::OpenScope(Recording& recording, std::string_view name, std::string_view kind)
    : recording_(recording), outer_(recording.enterScope(name, kind)) {}

OpenScope::~OpenScope() {
    recording_.returnToScope(outer_);
}

HloBuilder::HloBuilder(std::string name, std::vector<std::string> sourceRoots)
    : recording_(std::make_unique<Recording>(BuilderOptions{
          .name = std::move(name), .domains = {{"stablehlo", 1}}, .sourceRoots = std::move(sourceRoots)})) {}
HloBuilder::HloBuilder(HloBuilder&& other) noexcept = default;
HloBuilder& HloBuilder::operator=(HloBuilder&& other) noexcept = default;
HloBuilder::~HloBuilder() = default;

ValueId HloBuilder::parameter(const Type& type, const DebugContext& context) {
    requireMain(*recording_, "parameter", context);
    const std::size_t position = recording_->inputsOf(Graph::kMain).size();
    return recording_->addInput(checkedType(type, context), numbered(context, "arg", position),
                                "HloBuilder::parameter");
}

void HloBuilder::output(ValueId value, const DebugContext& context) {
    requireMain(*recording_, "output", context);
    const std::size_t position = recording_->outputsOf(Graph::kMain).size();
    recording_->addReturned(value, numbered(context, "result", position), "HloBuilder::output");
}

Values HloBuilder::record(std::string_view method, std::string_view op, const Values& operands, Attributes attributes,
                          Rule rule, const DebugContext& context) {
    const auto resultTypes = [&] {
        GraphTypes types;
        types.reserve(operands.size());
        for (const ValueId operand : operands) {
            if (!operand) fail(fmt::format("operand {} is missing", types.size()));
            types.push_back(recording_->type(operand));
        }
        return rule(types);
    };
    const FunctionRef<GraphTypes()> written(resultTypes);
    const std::string api = fmt::format("HloBuilder::{}", method);
    OpCall call{.api = api, .op = op, .operands = operands, .attributes = std::move(attributes), .domain = "stablehlo"};
    if (const std::size_t dot = op.find('.'); dot != std::string_view::npos) {
        if (dot > 0 && !op.starts_with("mhlo.")) call.domain = op.substr(0, dot);
        call.op = op.substr(dot + 1);
    }
    call.writtenTypes = &written;
    // A typed method's rule is the whole check. Inference would also refuse valid ops that the reference cannot run,
    // such as arithmetic on complex numbers.
    call.infer = method == "op";
    return recording_->addWithResults(std::move(call), context);
}

ValueId HloBuilder::recordOne(std::string_view method, std::string_view op, const Values& operands,
                              Attributes attributes, SingleRule rule, const DebugContext& context) {
    const auto one = [&](const GraphTypes& in) { return GraphTypes{rule(in)}; };
    return record(method, op, operands, std::move(attributes), one, context).front();
}

Values HloBuilder::op(std::string_view name, const Values& operands, const std::vector<Type>& results,
                      Attributes attributes, const DebugContext& context) {
    const auto given = [&](const GraphTypes&) { return Type::tuple(results).graphType().items; };
    return record("op", name, operands, std::move(attributes), given, context);
}

ValueId HloBuilder::constant(const TensorAttr& value, const DebugContext& context) {
    const auto rule = [&](const GraphTypes&) { return value.type().graphType(); };
    return recordOne("constant", "constant", {}, {{"value", value.tensor()}}, rule, context);
}

ValueId HloBuilder::scalar(PrimitiveType type, double value, const DebugContext& context) {
    const bool complex = type == PrimitiveType::C64 || type == PrimitiveType::C128;
    return constant(TensorAttr(Type(type), complex ? Floats{value, 0} : Floats{value}, context), context);
}

BlockId HloBuilder::region(const std::vector<Type>& arguments, RegionBody body, const DebugContext& context) {
    const GraphTypes types = checkedType(Type::tuple(arguments), context).items;
    const DebugContext inner(context, "region");
    const auto recordBody = [&] {
        Values values;
        values.reserve(types.size());
        for (const opscope::Type& type : types) {
            const DebugContext argument(inner, fmt::format("arg{}", values.size()));
            values.push_back(recording_->addInput(type, argument, "HloBuilder::region"));
        }
        for (const ValueId result : body(values)) recording_->addReturned(result, inner, "HloBuilder::region");
    };
    return recording_->addSubgraph(recordBody, inner);
}

BlockId HloBuilder::combinerRegion(ValueId x, Combiner combine, const DebugContext& context) {
    const Type element(type(x, context).primitive());
    return region({element, element}, [&](const Values& pair) { return Values{combine(pair[0], pair[1])}; }, context);
}

void HloBuilder::requireResults(BlockId block, const GraphTypes& expected) const {
    const Values& results = recording_->outputsOf(block);
    if (results.size() != expected.size()) {
        fail(fmt::format("the region must return {} values, not {}", expected.size(), results.size()));
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
        rules::requireType(recording_->type(results[i]), expected[i], fmt::format("the region's result {}", i));
    }
}

OpenScope HloBuilder::scope(std::string_view name, std::string_view kind) {
    return {*recording_, name, kind};
}

Type HloBuilder::type(ValueId value, const DebugContext& context) const {
    recording_->requireValue(value, context);
    return Type(recording_->type(value));
}

std::string HloBuilder::name(ValueId value, const DebugContext& context) const {
    recording_->requireValue(value, context);
    return recording_->name(value);
}

Provenance& HloBuilder::provenance() {
    return recording_->provenance();
}

std::shared_ptr<const Graph> HloBuilder::graph() const {
    return std::make_shared<const Graph>(programOf(*recording_));
}

void HloBuilder::save(const std::string& path, const DebugContext& context) const {
    if (path.ends_with(".mlir")) {
        saveStablehlo(programOf(*recording_), path);
    } else if (path.ends_with(".opscope")) {
        saveRecorded(programOf(*recording_), recording_->options(), path);
    } else {
        throw Error({.cause = fmt::format("{} names no format that a StableHLO program is saved in", quote(path)),
                     .place = toString(context.location()),
                     .remedy = "end the name in .mlir or .opscope"});
    }
}

}  // namespace opscope::hlo
