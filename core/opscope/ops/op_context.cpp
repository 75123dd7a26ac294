#include <algorithm>

#include <fmt/core.h>

#include <opscope/ir/graph.h>
#include <opscope/ops/expander.h>
#include <opscope/ops/op_context.h>

namespace opscope {
namespace {

const Attribute& ofKind(const OpContext& context, std::string_view name, AttributeKind kind,
                        AttributeKind also = AttributeKind::None) {
    const Attribute& found = context.attribute(name);
    if (found.kind() != kind && found.kind() != also) {
        fail(fmt::format("attribute '{}' must be of kind {}, but is {}", name, toString(kind), toString(found.kind())));
    }
    return found;
}

}  // namespace

int OpContext::version() const {
    return node_->version;
}

std::size_t OpContext::inputCount() const {
    return node_->inputs.size();
}

std::size_t OpContext::outputCount() const {
    return node_->outputs.size();
}

bool OpContext::hasInput(std::size_t position) const {
    return position < inputCount() && node_->inputs[position];
}

bool OpContext::wantsOutput(std::size_t position) const {
    return position < outputCount() && node_->outputs[position];
}

const Attribute* OpContext::findAttribute(std::string_view name) const {
    const Attribute* own = node_->attributes.find(name);
    return own != nullptr && own->kind() != AttributeKind::None ? own : definition_->defaults.find(name);
}

const Attribute& OpContext::attribute(std::string_view name) const {
    const Attribute* found = findAttribute(name);
    if (found == nullptr) fail(fmt::format("attribute '{}' is missing", name), "set it on the node");
    return *found;
}

std::int64_t OpContext::intAttribute(std::string_view name) const {
    return ofKind(*this, name, AttributeKind::Int, AttributeKind::Bool).asInt();
}

double OpContext::floatAttribute(std::string_view name) const {
    return ofKind(*this, name, AttributeKind::Float, AttributeKind::Int).asFloat();
}

const std::string& OpContext::stringAttribute(std::string_view name) const {
    return ofKind(*this, name, AttributeKind::String).asString();
}

const Ints& OpContext::intsAttribute(std::string_view name) const {
    return ofKind(*this, name, AttributeKind::Ints).asInts();
}

const Floats& OpContext::floatsAttribute(std::string_view name) const {
    return ofKind(*this, name, AttributeKind::Floats).asFloats();
}

ElementType OpContext::elementTypeAttribute(std::string_view name) const {
    const std::int64_t number = intAttribute(name);
    const std::optional<ElementType> type = elementTypeNumbered(number);
    if (!type) fail(fmt::format("attribute '{}' is {}, which is no element type", name, number));
    return *type;
}

Ints OpContext::intsAttributeOr(std::string_view name, Ints fallback) const {
    if (hasAttribute(name)) return intsAttribute(name);
    return fallback;
}

std::size_t checkedAxis(std::int64_t axis, std::size_t rank) {
    const auto count = static_cast<std::int64_t>(rank);
    if (axis >= -count && axis < count) return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
    fail(fmt::format("axis {} does not exist in a tensor of rank {}", axis, rank),
         rank == 0 ? "reshape the scalar to [1] first" : fmt::format("use an axis from {} to {}", -count, count - 1));
}

std::vector<std::size_t> checkedAxes(std::span<const std::int64_t> axes, std::size_t rank) {
    std::vector<std::size_t> checked;
    for (const std::int64_t axis : axes) {
        const std::size_t position = checkedAxis(axis, rank);
        if (std::find(checked.begin(), checked.end(), position) != checked.end()) {
            fail(fmt::format("axis {} comes twice in {}", position, toString(axes)), "list each axis once");
        }
        checked.push_back(position);
    }
    return checked;
}

CostContext::CostContext(const OpContext& context, std::vector<Shape> inputs, std::vector<Shape> outputs)
    : OpContext(context), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {}

const Dims& Expander::dims(ValueId value) const {
    const std::optional<Dims>& found = fact(value).type.dims;
    if (!found) throw RankUnknown();
    return *found;
}

ValueId Expander::scalar(ElementType type, double value) {
    return constant(Tensor::filled(type, {}, value));
}

ValueId Expander::ints(const Ints& values) {
    return constant(Tensor::fromInts(ElementType::Int64, {std::ssize(values)}, values));
}

ValueId Expander::emit(std::string_view op, std::vector<ValueId> inputs, Attributes attributes) {
    return emitMany(op, std::move(inputs), std::move(attributes), 1).front();
}

}  // namespace opscope
