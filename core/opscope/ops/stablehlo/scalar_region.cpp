#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <unordered_map>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ir/graph.h>
#include <opscope/ops/stablehlo/scalar_region.h>

namespace opscope::hlo_regions {
namespace {

constexpr std::array kOneBool{ElementType::Bool};

// How a comparison may come out.
constexpr unsigned kLess = 1;
constexpr unsigned kEqual = 2;
constexpr unsigned kGreater = 4;
constexpr unsigned kUnordered = 8;

template <class T>
unsigned outcomeOf(T a, T b) {
    if (a < b) return kLess;
    if (a > b) return kGreater;
    return a == b ? kEqual : kUnordered;
}

unsigned outcomesOf(std::string_view direction) {
    if (direction == "LT") return kLess;
    if (direction == "LE") return kLess | kEqual;
    if (direction == "GT") return kGreater;
    if (direction == "GE") return kGreater | kEqual;
    if (direction == "EQ") return kEqual;
    return direction == "NE" ? kLess | kGreater | kUnordered : 0;
}

/// A float's bits, changed so that they order as integers from -NaN to NaN.
Word totalOrderKey(Word bits) {
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

std::string_view textOf(const Node& node, std::string_view name) {
    const Attribute* text = node.attributes.find(name);
    return text != nullptr ? std::string_view(text->asString()) : std::string_view();
}

}  // namespace

Site::Site(KernelContext& kernel) : context(kernel), host(dynamic_cast<RegionHost&>(kernel)) {
    for (std::size_t k = 0; k < kernel.inputCount(); ++k) operands.emplace_back(kernel.input(k));
}

Site::Site(BoundContext& bound) : context(bound), host(dynamic_cast<RegionHost&>(bound)) {
    for (std::size_t k = 0; k < bound.inputCount(); ++k)
        operands.emplace_back(bound.input(k)).bound = bound.inputBound(k);
}

std::vector<Word> wordsOf(const Tensor& tensor) {
    if (!isFloat(tensor.type())) return tensor.toInts();
    const Tensor doubles = tensor.converted(ElementType::Float64);
    std::vector<Word> words(doubles.size());
    std::transform(doubles.as<double>().begin(), doubles.as<double>().end(), words.begin(),
                   [](double value) { return std::bit_cast<Word>(value); });
    return words;
}

Tensor fromWords(ElementType type, const Shape& shape, std::span<const Word> words) {
    if (!isFloat(type)) return Tensor::fromInts(type, shape, words);
    std::vector<double> values(words.size());
    std::transform(words.begin(), words.end(), values.begin(), [](Word word) { return std::bit_cast<double>(word); });
    return Tensor::fromDoubles(type, shape, values);
}

Datum elementOf(const Datum& whole, std::size_t position) {
    Datum scalar = Tensor::uninitialised(whole.tensor.type(), {});
    const std::size_t width = scalar.tensor.byteSize();
    std::memcpy(scalar.tensor.mutableBytes().data(), whole.tensor.bytes().data() + position * width, width);
    if (const double bound = boundAt(whole, position); bound != 0)
        scalar.bound = Tensor::filled(ElementType::Float64, {}, bound);
    return scalar;
}

void storeElement(Datum& whole, std::size_t position, const Datum& scalar) {
    const std::size_t width = scalar.tensor.byteSize();
    std::memcpy(whole.tensor.mutableBytes().data() + position * width, scalar.tensor.bytes().data(), width);
    if (whole.bound) whole.bound.mutableAs<double>()[position] = boundAt(scalar, 0);
}

ScalarRegion::ScalarRegion(const Site& site, std::string_view name)
    : host_(&site.host), block_(site.context.attribute(name).asBlock()) {}

Combiner combinerOf(const Graph& graph, BlockId region, ElementType type) {
    const Block& body = graph[region];
    if (body.inputs.size() != 2 || body.outputs.size() != 1 || isComplex(type)) return Combiner::Other;
    if (body.outputs[0] == body.inputs[0]) return Combiner::First;
    if (body.outputs[0] == body.inputs[1]) return Combiner::Second;
    if (body.nodes.size() != 1) return Combiner::Other;
    const Node& node = graph[body.nodes[0]];
    if (node.domain != "stablehlo" || node.outputs != body.outputs ||
        (node.inputs != body.inputs && node.inputs != std::vector{body.inputs[1], body.inputs[0]})) {
        return Combiner::Other;
    }
    const bool logical = type == ElementType::Bool;
    if (node.op == "add") return logical ? Combiner::Or : Combiner::Sum;
    if (node.op == "multiply") return logical ? Combiner::And : Combiner::Product;
    if (node.op == "maximum") return Combiner::Maximum;
    if (node.op == "minimum") return Combiner::Minimum;
    if (isFloat(type)) return Combiner::Other;
    if (node.op == "and") return Combiner::And;
    return node.op == "or" ? Combiner::Or : Combiner::Other;
}

std::vector<Datum> ScalarRegion::call(std::vector<Datum> arguments, std::span<const ElementType> results) const {
    std::vector<Datum> given = host_->callRegion(block_, std::move(arguments));
    for (std::size_t k = 0; k < results.size(); ++k) {
        if (given.at(k).tensor.type() == results[k] && given[k].tensor.rank() == 0) continue;
        fail(fmt::format("the region returns {}, but must return a scalar of {}", toString(typeOf(given[k])),
                         toString(results[k])));
    }
    return given;
}

class Choice::Compiler {
public:
    explicit Compiler(const Graph& graph) : graph_(graph) {}

    std::size_t define(ValueId value, ElementType type, Word word = 0) {
        choice.slots_.push_back(word);
        types.push_back(type);
        return slotOf_[value.index()] = types.size() - 1;
    }

    /// A constant gets its slot here, since it may lie outside the region.
    std::optional<std::size_t> find(ValueId value) {
        if (!value) return std::nullopt;
        if (const auto found = slotOf_.find(value.index()); found != slotOf_.end()) return found->second;
        if (!graph_[value].producer) return std::nullopt;
        const Node& producer = graph_[graph_[value].producer];
        const Attribute* constant = producer.attributes.find("value");
        if (producer.domain != "stablehlo" || producer.op != "constant" || constant == nullptr) return std::nullopt;
        const LazyTensor& scalar = constant->asTensor();
        if (!scalar.shape().empty() || isComplex(scalar.type())) return std::nullopt;
        return define(value, scalar.type(), wordsOf(scalar.load())[0]);
    }

    bool add(const Node& node) {
        if (node.domain != "stablehlo" || node.outputs.size() != 1 || !node.outputs[0]) return false;
        if (node.op == "constant") return true;
        std::vector<std::size_t> in;
        for (const ValueId input : node.inputs) {
            const std::optional<std::size_t> slot = find(input);
            if (!slot) return false;
            in.push_back(*slot);
        }
        if (in.empty()) return false;
        Step step{.a = in.front(), .b = in[in.size() / 2], .c = in.back()};
        const bool logical = types[step.a] == ElementType::Bool;
        ElementType result = ElementType::Bool;
        if (types[step.b] != types[step.c]) return false;
        if (node.op == "select" && in.size() == 3 && logical) {
            result = types[step.b];
        } else if (node.op == "not" && in.size() == 1 && logical) {
            step.kind = Kind::Not;
        } else if (in.size() != 2 || types[step.a] != types[step.b]) {
            return false;
        } else if (node.op == "compare") {
            step.kind = comparisonOf(node, types[step.a]);
            step.outcomes = outcomesOf(textOf(node, "comparison_direction"));
            if (step.outcomes == 0) return false;
        } else {
            if (!logical || (node.op != "and" && node.op != "or")) return false;
            step.kind = node.op == "and" ? Kind::And : Kind::Or;
        }
        step.result = define(node.outputs[0], result);
        choice.steps_.push_back(step);
        return true;
    }

    Choice choice;
    std::vector<ElementType> types;  // By slot.

private:
    static Kind comparisonOf(const Node& node, ElementType type) {
        if (isFloat(type)) return textOf(node, "compare_type") == "TOTALORDER" ? Kind::TotalOrder : Kind::Float;
        return isUnsigned(type) ? Kind::Unsigned : Kind::Signed;
    }

    const Graph& graph_;
    std::unordered_map<std::uint32_t, std::size_t> slotOf_;
};

std::optional<Choice> Choice::compile(const ScalarRegion& region, std::span<const ElementType> arguments,
                                      std::span<const ElementType> results) {
    const Block& body = region.graph()[region.block()];
    if (body.inputs.size() != arguments.size() || body.outputs.size() != results.size()) return std::nullopt;
    Compiler compiler(region.graph());
    for (std::size_t k = 0; k < arguments.size(); ++k) {
        if (isComplex(arguments[k])) return std::nullopt;
        compiler.define(body.inputs[k], arguments[k]);
    }
    for (const NodeId node : body.nodes) {
        if (!compiler.add(region.graph()[node])) return std::nullopt;
    }
    for (std::size_t k = 0; k < results.size(); ++k) {
        const std::optional<std::size_t> slot = compiler.find(body.outputs[k]);
        if (!slot || compiler.types[*slot] != results[k]) return std::nullopt;
        compiler.choice.results_.push_back(*slot);
    }
    return std::move(compiler.choice);
}

void Choice::run() {
    for (const Step& step : steps_) {
        const Word a = slots_[step.a];
        const Word b = slots_[step.b];
        const auto holds = [&](auto x, auto y) { return static_cast<Word>((outcomeOf(x, y) & step.outcomes) != 0); };
        Word& result = slots_[step.result];
        switch (step.kind) {
        case Kind::Float:
            result = holds(std::bit_cast<double>(a), std::bit_cast<double>(b));
            break;
        case Kind::TotalOrder:
            result = holds(totalOrderKey(a), totalOrderKey(b));
            break;
        case Kind::Signed:
            result = holds(a, b);
            break;
        case Kind::Unsigned:
            result = holds(static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b));
            break;
        case Kind::Select:
            result = a != 0 ? b : slots_[step.c];
            break;
        case Kind::And:
            result = a & b;
            break;
        case Kind::Or:
            result = a | b;
            break;
        case Kind::Not:
            result = a ^ 1;
            break;
        }
    }
}

Predicate::Predicate(const ScalarRegion& region, std::span<const Datum> columns) : region_(region) {
    const Block& body = region.graph()[region.block()];
    std::vector<ElementType> types;
    for (const Datum& column : columns) {
        bool read = false;
        for (int side = 0; side < 2; ++side) {
            if (types.size() < body.inputs.size()) {
                const ValueId argument = body.inputs[types.size()];
                read = read || !region.graph()[argument].consumers.empty() || argument == body.outputs.at(0);
            }
            types.push_back(column.tensor.type());
        }
        read_.push_back(read);
        columns_.emplace_back(column.tensor);
    }
    choice_ = Choice::compile(region, types, kOneBool);
    for (std::size_t k = 0; choice_ && k < columns.size(); ++k) words_.push_back(wordsOf(columns[k].tensor));
}

bool Predicate::operator()(std::size_t a, std::size_t b) {
    if (choice_) {
        for (std::size_t k = 0; k < words_.size(); ++k) {
            choice_->argument(2 * k) = words_[k][a];
            choice_->argument(2 * k + 1) = words_[k][b];
        }
        choice_->run();
        return choice_->result(0) != 0;
    }
    std::vector<Datum> arguments;
    for (const Datum& column : columns_) {
        arguments.push_back(elementOf(column, a));
        arguments.push_back(elementOf(column, b));
    }
    return region_.call(std::move(arguments), kOneBool)[0].tensor.getInt(0) != 0;
}

}  // namespace opscope::hlo_regions
