#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include <opscope/builder/hlo_builder.h>
#include <opscope/builder/hlo_rules.h>

namespace opscope::hlo {
namespace {

using rules::Types;

Values followedBy(Values first, const Values& rest) {
    first.insert(first.end(), rest.begin(), rest.end());
    return first;
}

/// Throws unless `operand` is a scalar or has the shape of `full`, with the element type of `full` either way.
void requireScalarOrFull(const opscope::Type& operand, const opscope::Type& full, std::string_view what) {
    rules::requireType(operand, rules::dimsOf(operand).empty() ? rules::scalarOf(full) : full, what);
}

void setIfGiven(Attributes& attributes, const Attributes& lists) {
    for (const auto& [name, value] : lists) {
        if (!value.asInts().empty()) attributes.set(name, value);
    }
}

}  // namespace

ValueId HloBuilder::elementwise(std::string_view method, std::string_view op, std::string_view kinds,
                                const Values& operands, const DebugContext& context) {
    const auto rule = [&](Types in) {
        opscope::Type type = rules::common(in);
        rules::requireElements(type, kinds);
        if (op == "is_finite") type.element = ElementType::Bool;
        if (op == "abs" && isComplex(type.element)) {
            type.element = type.element == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64;
        }
        return type;
    };
    return recordOne(method, op, operands, {}, rule, context);
}

ValueId HloBuilder::add(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("add", "add", "psufc", {lhs, rhs}, context);
}

ValueId HloBuilder::subtract(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("subtract", "subtract", "sufc", {lhs, rhs}, context);
}

ValueId HloBuilder::multiply(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("multiply", "multiply", "psufc", {lhs, rhs}, context);
}

ValueId HloBuilder::divide(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("divide", "divide", "sufc", {lhs, rhs}, context);
}

ValueId HloBuilder::remainder(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("remainder", "remainder", "sufc", {lhs, rhs}, context);
}

ValueId HloBuilder::power(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("power", "power", "sufc", {lhs, rhs}, context);
}

ValueId HloBuilder::maximum(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("maximum", "maximum", "psufc", {lhs, rhs}, context);
}

ValueId HloBuilder::minimum(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("minimum", "minimum", "psufc", {lhs, rhs}, context);
}

ValueId HloBuilder::atan2(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("atan2", "atan2", "fc", {lhs, rhs}, context);
}

ValueId HloBuilder::bitAnd(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("bitAnd", "and", "psu", {lhs, rhs}, context);
}

ValueId HloBuilder::bitOr(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("bitOr", "or", "psu", {lhs, rhs}, context);
}

ValueId HloBuilder::bitXor(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("bitXor", "xor", "psu", {lhs, rhs}, context);
}

ValueId HloBuilder::shiftLeft(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("shiftLeft", "shift_left", "su", {lhs, rhs}, context);
}

ValueId HloBuilder::shiftRightArithmetic(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("shiftRightArithmetic", "shift_right_arithmetic", "su", {lhs, rhs}, context);
}

ValueId HloBuilder::shiftRightLogical(ValueId lhs, ValueId rhs, const DebugContext& context) {
    return elementwise("shiftRightLogical", "shift_right_logical", "su", {lhs, rhs}, context);
}

ValueId HloBuilder::bitNot(ValueId x, const DebugContext& context) {
    return elementwise("bitNot", "not", "psu", {x}, context);
}

ValueId HloBuilder::negate(ValueId x, const DebugContext& context) {
    return elementwise("negate", "negate", "sufc", {x}, context);
}

ValueId HloBuilder::abs(ValueId x, const DebugContext& context) {
    return elementwise("abs", "abs", "sfc", {x}, context);
}

ValueId HloBuilder::sign(ValueId x, const DebugContext& context) {
    return elementwise("sign", "sign", "sfc", {x}, context);
}

ValueId HloBuilder::floor(ValueId x, const DebugContext& context) {
    return elementwise("floor", "floor", "f", {x}, context);
}

ValueId HloBuilder::ceil(ValueId x, const DebugContext& context) {
    return elementwise("ceil", "ceil", "f", {x}, context);
}

ValueId HloBuilder::roundNearestEven(ValueId x, const DebugContext& context) {
    return elementwise("roundNearestEven", "round_nearest_even", "f", {x}, context);
}

ValueId HloBuilder::sqrt(ValueId x, const DebugContext& context) {
    return elementwise("sqrt", "sqrt", "fc", {x}, context);
}

ValueId HloBuilder::rsqrt(ValueId x, const DebugContext& context) {
    return elementwise("rsqrt", "rsqrt", "fc", {x}, context);
}

ValueId HloBuilder::exponential(ValueId x, const DebugContext& context) {
    return elementwise("exponential", "exponential", "fc", {x}, context);
}

ValueId HloBuilder::exponentialMinusOne(ValueId x, const DebugContext& context) {
    return elementwise("exponentialMinusOne", "exponential_minus_one", "fc", {x}, context);
}

ValueId HloBuilder::log(ValueId x, const DebugContext& context) {
    return elementwise("log", "log", "fc", {x}, context);
}

ValueId HloBuilder::logPlusOne(ValueId x, const DebugContext& context) {
    return elementwise("logPlusOne", "log_plus_one", "fc", {x}, context);
}

ValueId HloBuilder::logistic(ValueId x, const DebugContext& context) {
    return elementwise("logistic", "logistic", "fc", {x}, context);
}

ValueId HloBuilder::tanh(ValueId x, const DebugContext& context) {
    return elementwise("tanh", "tanh", "fc", {x}, context);
}

ValueId HloBuilder::sine(ValueId x, const DebugContext& context) {
    return elementwise("sine", "sine", "fc", {x}, context);
}

ValueId HloBuilder::cosine(ValueId x, const DebugContext& context) {
    return elementwise("cosine", "cosine", "fc", {x}, context);
}

ValueId HloBuilder::isFinite(ValueId x, const DebugContext& context) {
    return elementwise("isFinite", "is_finite", "f", {x}, context);
}

ValueId HloBuilder::compare(Comparison direction, ValueId lhs, ValueId rhs, const DebugContext& context) {
    constexpr std::array kDirections{"EQ", "NE", "GE", "GT", "LE", "LT"};
    const auto rule = [](Types in) { return rules::withElement(rules::common(in), ElementType::Bool); };
    return recordOne("compare", "compare", {lhs, rhs},
                     {{"comparison_direction", kDirections.at(static_cast<std::size_t>(direction))}}, rule, context);
}

ValueId HloBuilder::convert(ValueId x, PrimitiveType to, const DebugContext& context) {
    const auto rule = [&](Types in) { return rules::withElement(in[0], toElementType(to)); };
    return recordOne("convert", "convert", {x}, {}, rule, context);
}

ValueId HloBuilder::select(ValueId predicate, ValueId onTrue, ValueId onFalse, const DebugContext& context) {
    const auto rule = [](Types in) {
        opscope::Type type = rules::common(in.subspan(1));
        requireScalarOrFull(in[0], rules::withElement(type, ElementType::Bool), "the predicate");
        return type;
    };
    return recordOne("select", "select", {predicate, onTrue, onFalse}, {}, rule, context);
}

ValueId HloBuilder::clamp(ValueId low, ValueId x, ValueId high, const DebugContext& context) {
    const auto rule = [](Types in) {
        requireScalarOrFull(in[0], in[1], "the lower limit");
        requireScalarOrFull(in[2], in[1], "the upper limit");
        return in[1];
    };
    return recordOne("clamp", "clamp", {low, x, high}, {}, rule, context);
}

ValueId HloBuilder::iota(const Type& type, std::int64_t dimension, const DebugContext& context) {
    const auto rule = [&](Types) {
        type.elementCount();  // Throws unless every size is known.
        rules::requireElements(type.graphType(), "sufc");
        rules::requireAxes(Ints{dimension}, type.shape().size(), "the dimension");
        return type.graphType();
    };
    return recordOne("iota", "iota", {}, {{"iota_dimension", dimension}}, rule, context);
}

ValueId HloBuilder::reshape(ValueId x, const Shape& shape, const DebugContext& context) {
    return recordOne("reshape", "reshape", {x}, {}, [&](Types in) { return rules::reshape(in[0], shape); }, context);
}

ValueId HloBuilder::broadcastInDim(ValueId x, const Shape& shape, const Ints& dimensions, const DebugContext& context) {
    const auto rule = [&](Types in) { return rules::broadcast(in[0], shape, dimensions); };
    return recordOne("broadcastInDim", "broadcast_in_dim", {x}, {{"broadcast_dimensions", dimensions}}, rule, context);
}

ValueId HloBuilder::transpose(ValueId x, const Ints& permutation, const DebugContext& context) {
    const auto rule = [&](Types in) { return rules::transpose(in[0], permutation); };
    return recordOne("transpose", "transpose", {x}, {{"permutation", permutation}}, rule, context);
}

ValueId HloBuilder::reverse(ValueId x, const Ints& dimensions, const DebugContext& context) {
    const auto rule = [&](Types in) {
        rules::requireAxes(dimensions, rules::dimsOf(in[0]).size(), "dimensions");
        return in[0];
    };
    return recordOne("reverse", "reverse", {x}, {{"dimensions", dimensions}}, rule, context);
}

ValueId HloBuilder::concatenate(const Values& parts, std::int64_t dimension, const DebugContext& context) {
    const auto rule = [&](Types in) { return rules::concatenate(in, dimension); };
    return recordOne("concatenate", "concatenate", parts, {{"dimension", dimension}}, rule, context);
}

ValueId HloBuilder::slice(ValueId x, const Ints& starts, const Ints& limits, const Ints& strides,
                          const DebugContext& context) {
    const Ints steps = rules::orAll(strides, starts.size(), 1);
    const auto rule = [&](Types in) { return rules::slice(in[0], starts, limits, steps); };
    return recordOne("slice", "slice", {x}, {{"start_indices", starts}, {"limit_indices", limits}, {"strides", steps}},
                     rule, context);
}

ValueId HloBuilder::pad(ValueId x, ValueId value, const Ints& low, const Ints& high, const Ints& interior,
                        const DebugContext& context) {
    const Ints between = rules::orAll(interior, low.size(), 0);
    const auto rule = [&](Types in) {
        rules::requireType(in[1], rules::scalarOf(in[0]), "the padding value");
        return rules::pad(in[0], low, high, between);
    };
    return recordOne("pad", "pad", {x, value},
                     {{"edge_padding_low", low}, {"edge_padding_high", high}, {"interior_padding", between}}, rule,
                     context);
}

ValueId HloBuilder::dynamicSlice(ValueId x, const Values& starts, const Shape& sizes, const DebugContext& context) {
    const auto rule = [&](Types in) { return rules::dynamicSlice(in[0], in.subspan(1), toDims(sizes)); };
    return recordOne("dynamicSlice", "dynamic_slice", followedBy({x}, starts), {{"slice_sizes", sizes}}, rule, context);
}

ValueId HloBuilder::dynamicUpdateSlice(ValueId x, ValueId update, const Values& starts, const DebugContext& context) {
    const auto rule = [](Types in) {
        rules::requireType(in[1], rules::dynamicSlice(in[0], in.subspan(2), rules::dimsOf(in[1])), "the update");
        return in[0];
    };
    return recordOne("dynamicUpdateSlice", "dynamic_update_slice", followedBy({x, update}, starts), {}, rule, context);
}

ValueId HloBuilder::convolution(ValueId x, ValueId kernel, const Convolution& options, const DebugContext& context) {
    Attributes attributes{{"dimension_numbers", options.dimensions},
                          {"feature_group_count", options.featureGroups},
                          {"batch_group_count", options.batchGroups}};
    setIfGiven(attributes, {{"window_strides", options.window.strides},
                            {"padding", options.window.padding},
                            {"lhs_dilation", options.window.baseDilations},
                            {"rhs_dilation", options.window.windowDilations},
                            {"window_reversal", arrayAttr(options.reversal)}});
    const auto rule = [&](Types in) { return rules::convolution(in[0], in[1], options); };
    return recordOne("convolution", "convolution", {x, kernel}, std::move(attributes), rule, context);
}

ValueId HloBuilder::dotGeneral(ValueId lhs, ValueId rhs, const DotDimensionNumbers& dimensions,
                               const DebugContext& context) {
    const auto rule = [&](Types in) { return rules::dot(in[0], in[1], dimensions); };
    return recordOne("dotGeneral", "dot_general", {lhs, rhs}, {{"dot_dimension_numbers", dimensions}}, rule, context);
}

ValueId HloBuilder::gather(ValueId x, ValueId indices, const GatherDimensionNumbers& dimensions,
                           const Shape& sliceSizes, const DebugContext& context) {
    const auto rule = [&](Types in) { return rules::gather(in[0], in[1], dimensions, toDims(sliceSizes)); };
    return recordOne("gather", "gather", {x, indices}, {{"dimension_numbers", dimensions}, {"slice_sizes", sliceSizes}},
                     rule, context);
}

ValueId HloBuilder::scatter(ValueId x, ValueId indices, ValueId updates, const ScatterDimensionNumbers& dimensions,
                            Combiner combine, const DebugContext& context) {
    const BlockId block = combinerRegion(x, combine, context);
    const auto rule = [&](Types in) {
        requireResults(block, {rules::scalarOf(in[0])});
        return rules::scatter(in[0], in[1], in[2], dimensions);
    };
    return recordOne("scatter", "scatter", {x, indices, updates},
                     {{"scatter_dimension_numbers", dimensions}, {"update_computation", block}}, rule, context);
}

ValueId HloBuilder::reduce(ValueId x, ValueId initial, const Ints& dimensions, Combiner combine,
                           const DebugContext& context) {
    const auto body = [&](const Values& pair) { return Values{combine(pair[0], pair[1])}; };
    return reduce(Values{x}, Values{initial}, dimensions, body, context).front();
}

Values HloBuilder::reduce(const Values& inputs, const Values& initial, const Ints& dimensions, RegionBody body,
                          const DebugContext& context) {
    std::vector<Type> arguments;
    for (const ValueId input : followedBy(inputs, inputs)) arguments.emplace_back(type(input, context).primitive());
    const BlockId block = inputs.empty() ? BlockId() : region(arguments, body, context);
    const auto rule = [&](Types in) {
        if (inputs.empty()) fail("there is nothing to reduce");
        if (initial.size() != inputs.size()) fail("each input needs one initial value");
        GraphTypes scalars;
        GraphTypes results;
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            scalars.push_back(rules::scalarOf(in[i]));
            rules::requireType(in[i], rules::withElement(in[0], in[i].element), fmt::format("input {}", i));
            rules::requireType(in[inputs.size() + i], scalars.back(), "the initial value");
            results.push_back(rules::reduce(in[i], dimensions));
        }
        requireResults(block, scalars);
        return results;
    };
    Attributes attributes{{"dimensions", dimensions}};
    if (block) attributes.set("body", block);
    return record("reduce", "reduce", followedBy(inputs, initial), std::move(attributes), rule, context);
}

ValueId HloBuilder::reduceWindow(ValueId x, ValueId initial, const Shape& sizes, const Window& window, Combiner combine,
                                 const DebugContext& context) {
    const BlockId block = combinerRegion(x, combine, context);
    Attributes attributes{{"window_dimensions", sizes}, {"body", block}};
    setIfGiven(attributes, {{"window_strides", window.strides},
                            {"base_dilations", window.baseDilations},
                            {"window_dilations", window.windowDilations},
                            {"padding", window.padding}});
    const auto rule = [&](Types in) {
        rules::requireType(in[1], rules::scalarOf(in[0]), "the initial value");
        requireResults(block, {in[1]});
        return rules::reduceWindow(in[0], sizes, window);
    };
    return recordOne("reduceWindow", "reduce_window", {x, initial}, std::move(attributes), rule, context);
}

Values HloBuilder::whileLoop(const Values& state, FunctionRef<ValueId(const Values&)> condition, RegionBody body,
                             const DebugContext& context) {
    std::vector<Type> types;
    types.reserve(state.size());
    for (const ValueId value : state) types.push_back(type(value, context));
    const BlockId test = region(types, [&](const Values& now) { return Values{condition(now)}; }, context);
    const BlockId step = region(types, body, context);
    const auto rule = [&](const GraphTypes& in) {
        requireResults(test, {opscope::Type::tensor(ElementType::Bool, {})});
        requireResults(step, in);
        return in;
    };
    return record("whileLoop", "while", state, {{"cond", test}, {"body", step}}, rule, context);
}

ValueId HloBuilder::tuple(const Values& members, const DebugContext& context) {
    const auto rule = [](const GraphTypes& in) { return opscope::Type::tuple(in); };
    return recordOne("tuple", "tuple", members, {}, rule, context);
}

ValueId HloBuilder::getTupleElement(ValueId tuple, std::int64_t index, const DebugContext& context) {
    const auto rule = [&](Types in) {
        if (in[0].kind != TypeKind::Tuple || index < 0 || index >= std::ssize(in[0].items)) {
            fail(fmt::format("{} has no member {}", toString(in[0]), index));
        }
        return in[0].items[index];
    };
    return recordOne("getTupleElement", "get_tuple_element", {tuple}, {{"index", index}}, rule, context);
}

ValueId HloBuilder::afterAll(const Values& tokens, const DebugContext& context) {
    const auto rule = [](Types in) {
        for (const opscope::Type& operand : in) rules::requireType(operand, opscope::Type::token(), "each operand");
        return opscope::Type::token();
    };
    return recordOne("afterAll", "after_all", tokens, {}, rule, context);
}

ValueId HloBuilder::allReduce(ValueId x, const std::vector<Ints>& replicaGroups, std::optional<ChannelHandle> channel,
                              Combiner combine, const DebugContext& context) {
    // Groups of different sizes make a rectangle by padding with -1.
    std::size_t width = 0;
    for (const Ints& group : replicaGroups) width = std::max(width, group.size());
    Ints table;
    Ints replicas;
    for (const Ints& group : replicaGroups) {
        replicas.insert(replicas.end(), group.begin(), group.end());
        table.insert(table.end(), group.begin(), group.end());
        table.insert(table.end(), width - group.size(), -1);
    }
    const Shape shape{std::ssize(replicaGroups), static_cast<std::int64_t>(width)};
    const BlockId block = combinerRegion(x, combine, context);
    Attributes attributes{{"replica_groups", Tensor::fromInts(ElementType::Int64, shape, table)},
                          {"computation", block}};
    if (channel) attributes.set("channel_handle", *channel);
    const auto rule = [&](Types in) {
        std::sort(replicas.begin(), replicas.end());
        for (std::size_t i = 0; i < replicas.size(); ++i) {
            if (std::cmp_not_equal(replicas[i], i)) fail("the groups must hold each replica, from 0 up, once");
        }
        requireResults(block, {rules::scalarOf(in[0])});
        return in[0];
    };
    return recordOne("allReduce", "all_reduce", {x}, std::move(attributes), rule, context);
}

}  // namespace opscope::hlo
