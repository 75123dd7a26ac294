#include <type_traits>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <opscope/base/error.h>
#include <opscope/base/limits.h>
#include <opscope/base/text.h>
#include <opscope/conv/plan.h>

namespace opscope::conv {
namespace {

using Json = nlohmann::ordered_json;
using Numbers = std::vector<std::int64_t>;

// Each list of fields serves both reading and writing.

template <class Visit>
void visitPlanFields(Visit visit) {
    visit("extraFieldDims", &ConvPlan::extraFieldDims);
    visit("dilatePostConv", &ConvPlan::dilatePostConv);
    visit("swapOperands", &ConvPlan::swapOperands);
    visit("expandDims", &ConvPlan::expandDims);
    visit("outChanFlattenDims", &ConvPlan::outChanFlattenDims);
    visit("flattenDims", &ConvPlan::flattenDims);
    visit("combineConvGroupsFactor", &ConvPlan::combineConvGroupsFactor);
    visit("convGroupGrainSize", &ConvPlan::convGroupGrainSize);
    visit("inChanGrainSize", &ConvPlan::inChanGrainSize);
    visit("outChanGrainSize", &ConvPlan::outChanGrainSize);
}

template <class Transform, class Visit>
void visitTransformFields(Visit visit) {
    visit("truncationLower", &Transform::truncationLower);
    visit("truncationUpper", &Transform::truncationUpper);
    if constexpr (std::is_same_v<Transform, OutputTransform>) {
        visit("stride", &Transform::stride);
    } else {
        visit("dilation", &Transform::dilation);
        visit("flip", &Transform::flip);
    }
    visit("paddingLower", &Transform::paddingLower);
    visit("paddingUpper", &Transform::paddingUpper);
}

constexpr std::pair<const char*, std::int64_t ConvParams::*> kCounts[] = {
    {"batchSize", &ConvParams::batchSize},
    {"inputChannelsPerConvGroup", &ConvParams::inputChannelsPerConvGroup},
    {"outputChannelsPerConvGroup", &ConvParams::outputChannelsPerConvGroup},
    {"numConvGroups", &ConvParams::numConvGroups}};
constexpr std::pair<const char*, ElementType ConvParams::*> kTypes[] = {{"inputType", &ConvParams::inputType},
                                                                        {"outputType", &ConvParams::outputType}};

[[noreturn]] void refuseValue(const std::string& name, const Json& value, std::string_view expected) {
    std::string found = value.is_array() ? "a list" : "an object";
    if (value.is_primitive()) found = printable(value.dump());
    fail(fmt::format("{} must be {}, not {}", name, expected, found));
}

void readValue(const Json& value, const std::string& name, std::int64_t& out) {
    if (!value.is_number_unsigned() || value.get<std::uint64_t>() > static_cast<std::uint64_t>(limits::kElements)) {
        refuseValue(name, value, "a whole number from 0 to 2^40");
    }
    out = value.get<std::int64_t>();
}

void readValue(const Json& value, const std::string& name, bool& out) {
    if (!value.is_boolean()) refuseValue(name, value, "true or false");
    out = value.get<bool>();
}

void readValue(const Json& value, const std::string& name, ElementType& out) {
    const auto type = value.is_string() ? elementTypeNamed(value.get<std::string>()) : std::nullopt;
    if (!type) refuseValue(name, value, "the name of an element type, such as \"float32\"");
    out = *type;
}

void readValue(const Json& value, const std::string& name, Numbers& out) {
    if (!value.is_array()) refuseValue(name, value, "a list of whole numbers");
    out.resize(value.size());
    for (std::size_t i = 0; i < out.size(); ++i) readValue(value[i], fmt::format("{}[{}]", name, i), out[i]);
}

/// Remembers the keys that it was asked for, so that it can refuse the others.
class ObjectReader {
public:
    ObjectReader(const Json& object, std::string name) : object_(object), name_(std::move(name)) {
        if (!object.is_object()) refuseValue(name_, object, "a JSON object");
    }

    const Json* find(const char* key) {
        known_.emplace_back(key);
        const auto found = object_.find(key);
        return found == object_.end() ? nullptr : &*found;
    }

    template <class T>
    void read(const char* key, T& out) {
        if (const Json* value = find(key)) readValue(*value, key, out);
    }

    void refuseOtherKeys() const {
        for (auto entry = object_.begin(); entry != object_.end(); ++entry) {
            if (std::find(known_.begin(), known_.end(), entry.key()) != known_.end()) continue;
            const std::string close = closestMatch(entry.key(), known_);
            fail(fmt::format("unknown key {} in {}", quote(entry.key()), name_),
                 close.empty() ? "the keys are " + listOf(known_, known_.size())
                               : fmt::format("did you mean {}?", quote(close)));
        }
    }

private:
    const Json& object_;
    std::string name_;
    std::vector<std::string> known_;
};

Json parseText(std::string_view text, std::string_view what, std::string_view example) {
    // Copying a value recurses, so depth is refused while parsing.
    const auto shallow = [&](int depth, Json::parse_event_t, const Json&) {
        if (std::cmp_greater(depth, limits::kNesting))
            fail(fmt::format("the JSON of {} is nested too deeply, past the limit of {}", what, limits::kNesting));
        return true;
    };
    try {
        return Json::parse(text, shallow);
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        fail(fmt::format("cannot read {} as JSON: {}", what, printable(message.substr(message.find(' ') + 1))),
             fmt::format("write it like {}", example));
    }
}

void checkOnePerDim(const Json& list, const std::string& name, std::size_t dims) {
    if (!list.is_array()) refuseValue(name, list, "a list with an entry for each field dimension");
    if (list.size() != dims) {
        fail(fmt::format("{} has {}, but inputFieldShape has {}", name, countOf(list.size(), "value"), dims),
             "give one for each field dimension");
    }
}

template <class Transform>
void readTransform(const Json* object, const char* name, Transform FieldDim::* part, std::vector<FieldDim>& dims) {
    if (object == nullptr) return;
    ObjectReader reader(*object, name);
    visitTransformFields<Transform>([&](const char* key, auto field) {
        const Json* list = reader.find(key);
        if (list == nullptr) return;
        const std::string path = fmt::format("{}.{}", name, key);
        checkOnePerDim(*list, path, dims.size());
        for (std::size_t d = 0; d < dims.size(); ++d) {
            readValue((*list)[d], fmt::format("{}[{}]", path, d), dims[d].*part.*field);
        }
    });
    reader.refuseOtherKeys();
}

template <class Transform>
void writeTransform(Json& json, const char* name, Transform FieldDim::* part, const std::vector<FieldDim>& dims) {
    const Transform identity;
    visitTransformFields<Transform>([&](const char* key, auto field) {
        Json list = Json::array();
        bool needed = false;
        for (const FieldDim& dim : dims) {
            list.push_back(dim.*part.*field);
            needed = needed || dim.*part.*field != identity.*field;
        }
        if (needed) json[name][key] = std::move(list);
    });
}

}  // namespace

std::string toJson(const ConvPlan& plan) {
    const ConvPlan identity;
    Json json = Json::object();
    visitPlanFields([&](const char* key, auto field) {
        if (plan.*field != identity.*field) json[key] = plan.*field;
    });
    return json.dump();
}

std::string toJson(const ConvParams& params) {
    Json json = Json::object();
    for (const auto& [key, field] : kTypes) {
        if (params.*field != ElementType::Float32) json[key] = std::string(opscope::toString(params.*field));
    }
    for (const auto& [key, field] : kCounts) json[key] = params.*field;
    json["inputFieldShape"] = Json::array();
    json["kernelShape"] = Json::array();
    for (const FieldDim& dim : params.dims) {
        json["inputFieldShape"].push_back(dim.inputSize);
        json["kernelShape"].push_back(dim.kernelSize);
    }
    writeTransform(json, "inputTransform", &FieldDim::input, params.dims);
    writeTransform(json, "kernelTransform", &FieldDim::kernel, params.dims);
    writeTransform(json, "outputTransform", &FieldDim::output, params.dims);
    return json.dump();
}

ConvPlan parsePlan(std::string_view json) {
    const Json object = parseText(json, "the plan", R"({"expandDims": [1, 0]})");
    ObjectReader reader(object, "the plan");
    ConvPlan plan;
    visitPlanFields([&](const char* key, auto field) { reader.read(key, plan.*field); });
    reader.refuseOtherKeys();
    return plan;
}

ConvParams parseParams(std::string_view json) {
    constexpr std::string_view kExample = R"({"inputFieldShape": [8, 8], "kernelShape": [3, 3]})";
    const Json object = parseText(json, "the parameters", kExample);
    ObjectReader reader(object, "the parameters");
    ConvParams params;
    for (const auto& [key, field] : kTypes) reader.read(key, params.*field);
    for (const auto& [key, field] : kCounts) reader.read(key, params.*field);
    const Json* field = reader.find("inputFieldShape");
    const Json* kernel = reader.find("kernelShape");
    const Json* inputTransform = reader.find("inputTransform");
    const Json* kernelTransform = reader.find("kernelTransform");
    const Json* outputTransform = reader.find("outputTransform");
    reader.refuseOtherKeys();
    if (field == nullptr || kernel == nullptr) {
        fail(fmt::format("the parameters have no {}", field == nullptr ? "inputFieldShape" : "kernelShape"),
             fmt::format("give at least {}", kExample));
    }

    Numbers inputSizes;
    Numbers kernelSizes;
    readValue(*field, "inputFieldShape", inputSizes);
    checkOnePerDim(*kernel, "kernelShape", inputSizes.size());
    readValue(*kernel, "kernelShape", kernelSizes);
    params.dims.resize(inputSizes.size());
    for (std::size_t d = 0; d < inputSizes.size(); ++d) {
        params.dims[d].inputSize = inputSizes[d];
        params.dims[d].kernelSize = kernelSizes[d];
    }
    readTransform(inputTransform, "inputTransform", &FieldDim::input, params.dims);
    readTransform(kernelTransform, "kernelTransform", &FieldDim::kernel, params.dims);
    readTransform(outputTransform, "outputTransform", &FieldDim::output, params.dims);
    validate(params);
    return params;
}

}  // namespace opscope::conv
