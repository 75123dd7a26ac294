#include <map>

#include "program.h"

namespace opscope::ort {
namespace {

/// These stay with the reference, so that a seed gives the same numbers on every backend.
bool isRandom(const plugin::Node& node) {
    return node.domain().empty() &&
           (node.op().starts_with("Random") || node.op() == "Bernoulli" || node.op() == "Multinomial");
}

/// The host keeps strings and sequences within a unit; these it would pass.
bool isPacked(const plugin::Value& value) {
    const std::int32_t type = value.elementType();
    return !value.isConstant() && type != 0 && type != ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING && elementSize(type) == 0;
}

std::vector<plugin::Value> valuesOf(const plugin::Node& node) {
    std::vector<plugin::Value> values;
    for (std::size_t i = 0; i < node.inputCount(); ++i) values.push_back(node.input(i));
    for (std::size_t i = 0; i < node.outputCount(); ++i) values.push_back(node.output(i));
    return values;
}

/// What decides whether there is a kernel for a node. One with a body, or on sequences, is like no other.
std::string signatureOf(const plugin::Node& node) {
    std::string text = std::string(node.domain()) + ':' + std::string(node.op());
    const auto add = [&](auto number) { text += ' ' + std::to_string(number); };
    add(node.version());
    add(node.inputCount());
    bool unique = false;
    for (const plugin::Value& value : valuesOf(node)) {
        add(value.elementType());
        add(value.rank());
        unique |= value && value.elementType() == 0;
    }
    for (std::size_t i = 0; i < node.attributeCount(); ++i) {
        const plugin::Attribute attribute = node.attributeAt(i);
        text.append(" ").append(attribute.name());
        for (const std::int64_t number : attribute.ints()) add(number);
        for (const double number : attribute.floats()) add(number);
        for (const char* word : attribute.strings()) text.append(" ").append(word);
        unique |= attribute.kind() == OPSCOPE_ATTRIBUTE_OTHER;
    }
    return unique ? std::to_string(node.id()) : text;
}

class Backend {
public:
    static const char* name() { return "onnxruntime"; }
    static const char* version() { return OrtGetApiBase()->GetVersionString(); }

    explicit Backend(plugin::Options options) : settings_(options), probing_(plugin::Options()) {
        // The CPU provider stands behind every other, and with no optimiser it loads a node in a millisecond.
        probing_.level = ORT_DISABLE_ALL;
        api();
    }

    bool claims(const plugin::Node& node) {
        const std::vector<plugin::Value> values = valuesOf(node);
        if (isRandom(node) || std::any_of(values.begin(), values.end(), isPacked)) return false;
        const auto [entry, added] = loadable_.try_emplace(signatureOf(node));
        if (added) entry->second = loads(node);
        return entry->second;
    }

    std::unique_ptr<plugin::Program> compile(const plugin::Unit& unit) const { return compileUnit(unit, settings_); }

private:
    /// The C API has no list of kernels, so the node is tried by itself.
    bool loads(const plugin::Node& node) const {
        try {
            node.withOnnx([&](const plugin::OnnxModel& model) { openSession(model, probing_); });
            return true;
        } catch (const std::runtime_error&) {
            return false;
        }
    }

    Settings settings_;
    Settings probing_;
    std::map<std::string, bool> loadable_;
};

}  // namespace
}  // namespace opscope::ort

OPSCOPE_EXPORT_BACKEND(opscope::ort::Backend)
