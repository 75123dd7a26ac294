// A Graph keeps an attribute's value but not its MLIR type, so the tables here give that back by name.
#include <algorithm>

#include <fmt/core.h>

#include <opscope/formats/stablehlo/hlo_spelling.h>

namespace opscope::hlo_spelling {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::pair<std::string_view, std::string_view> kEnums[] = {{"comparison_direction", "comparison_direction"},
                                                                    {"compare_type", "comparison_type"},
                                                                    {"precision_config", "precision"},
                                                                    {"fft_type", "fft_type"},
                                                                    {"transpose_a", "transpose"},
                                                                    {"rng_algorithm", "rng_algorithm"},
                                                                    {"rng_distribution", "rng_distribution"}};

/// Op and attribute. Every other integer has 64 bits.
constexpr std::pair<std::string_view, std::string_view> kNarrowIntegers[] = {{"get_tuple_element", "index"},
                                                                             {"reduce_precision", "exponent_bits"},
                                                                             {"reduce_precision", "mantissa_bits"},
                                                                             {"custom_call", "api_version"},
                                                                             {"composite", "version"}};

/// Of any two that one op has, the earlier comes first in it.
constexpr std::string_view kRegions[] = {"cond", "body", "true_branch", "false_branch", "select", "scatter"};

struct Record {
    std::string_view attribute;
    std::string_view mnemonic;
    Words fields;  ///< In printed order.
};

const std::vector<Record>& records() {
    static const std::vector<Record> table = {
        {"channel_handle", "channel_handle", {"handle", "type"}},
        {"dot_dimension_numbers",
         "dot",
         {"lhs_batching_dimensions", "rhs_batching_dimensions", "lhs_contracting_dimensions",
          "rhs_contracting_dimensions"}},
        {"dimension_numbers",
         "gather",
         {"offset_dims", "collapsed_slice_dims", "operand_batching_dims", "start_indices_batching_dims",
          "start_index_map", "index_vector_dim"}},
        {"scatter_dimension_numbers",
         "scatter",
         {"update_window_dims", "inserted_window_dims", "input_batching_dims", "scatter_indices_batching_dims",
          "scatter_dims_to_operand_dims", "index_vector_dim"}}};
    return table;
}

bool isDefined(const Node& node) {
    return node.domain == "stablehlo" || node.domain == "chlo";
}

std::string joined(const Ints& numbers) {
    std::string text;
    for (const std::int64_t number : numbers) appendItem(text, std::to_string(number));
    return text;
}

/// One operand's axes, such as "[b, 0, 1, f]". `letters` label the axes that the fields `first` and `second` give.
std::string spellConvAxes(const Attributes& fields, const std::string& operand, const char* first, const char* second,
                          std::string_view letters) {
    const Attribute* given = fields.find(operand + "_spatial_dimensions");
    const Ints spatial = given != nullptr ? given->asInts() : Ints();
    Strings labels(spatial.size() + 2);
    const auto label = [&](std::int64_t axis, std::string text) {
        if (axis < 0 || axis >= std::ssize(labels) || !labels[static_cast<std::size_t>(axis)].empty())
            fail(fmt::format("the dimension numbers do not name each axis of the {} once", operand));
        labels[static_cast<std::size_t>(axis)] = std::move(text);
    };
    for (std::size_t i = 0; i < 2; ++i) {
        const Attribute* axis = fields.find(fmt::format("{}_{}_dimension", operand, i == 0 ? first : second));
        label(axis != nullptr ? axis->asInt() : 0, std::string(letters.substr(i, 1)));
    }
    for (std::size_t i = 0; i < spatial.size(); ++i) label(spatial[i], std::to_string(i));
    std::string text;
    for (const std::string& item : labels) appendItem(text, item);
    return "[" + text + "]";
}

std::string spellRecord(const Record& record, const Attributes& fields) {
    std::string text;
    for (const std::string_view name : record.fields) {
        const Attribute* field = fields.find(name);
        if (field != nullptr && field->kind() == AttributeKind::Ints) {
            if (!field->asInts().empty()) appendItem(text, fmt::format("{} = [{}]", name, joined(field->asInts())));
        } else if (field != nullptr || record.mnemonic == "channel_handle") {
            appendItem(text, fmt::format("{} = {}", name, field != nullptr ? field->asInt() : 0));
        }
    }
    return fmt::format("#stablehlo.{}<{}>", record.mnemonic, text);
}

std::string spellNumber(double number, bool single) {
    const ElementType type = single ? ElementType::Float32 : ElementType::Float64;
    const std::string dense = spellTensor(Tensor::filled(type, {}, number));
    const std::size_t start = dense.find('<') + 1;
    return dense.substr(start, dense.find('>') - start);
}

bool holdsRegions(const Attribute& attribute) {
    if (attribute.kind() != AttributeKind::List) return attribute.kind() == AttributeKind::Block;
    return !attribute.asList().empty() && attribute.asList().front().kind() == AttributeKind::Block;
}

std::string spellEntries(const Node& node, const Attributes& entries, bool own);
std::string spellValue(const Node& node, std::string_view name, const Attribute& value);

std::string spellDictionary(const Node& node, std::string_view name, const Attributes& fields) {
    if (const Attribute* text = fields.find("mlir"); text != nullptr && fields.size() == 1) return text->asString();
    if (name == "dimension_numbers" && (node.op == "convolution" || node.op == "dynamic_conv")) {
        return fmt::format("#stablehlo.conv<{}x{}->{}>", spellConvAxes(fields, "input", "batch", "feature", "bf"),
                           spellConvAxes(fields, "kernel", "input_feature", "output_feature", "io"),
                           spellConvAxes(fields, "output", "batch", "feature", "bf"));
    }
    for (const Record& record : records()) {
        const auto belongs = [&](const NamedAttribute& field) {
            return std::find(record.fields.begin(), record.fields.end(), field.name) != record.fields.end();
        };
        if (record.attribute == name && std::all_of(fields.begin(), fields.end(), belongs))
            return spellRecord(record, fields);
    }
    return "{" + spellEntries(node, fields, false) + "}";
}

std::string spellInts(std::string_view name, const Ints& numbers) {
    if (name == "padding" && numbers.size() % 2 == 0)
        return spellTensor(Tensor::fromInts(ElementType::Int64, {std::ssize(numbers) / 2, 2}, numbers));
    const bool flags = name == "window_reversal";
    std::string items = flags ? "" : joined(numbers);
    for (std::size_t i = 0; flags && i < numbers.size(); ++i) appendItem(items, numbers[i] != 0 ? "true" : "false");
    return fmt::format("array<{}{}{}>", flags ? "i1" : "i64", items.empty() ? "" : ": ", items);
}

std::string spellText(const Node& node, std::string_view name, const std::string& text) {
    for (const auto& [attribute, mnemonic] : kEnums) {
        if (attribute == name && spellName(text) == text) return fmt::format("#{}<{} {}>", node.domain, mnemonic, text);
    }
    return spellString(text);
}

/// `name` is empty where no table applies: in a plain dictionary, and on an op of another dialect.
std::string spellValue(const Node& node, std::string_view name, const Attribute& value) {
    std::string items;
    switch (value.kind()) {
    case AttributeKind::None:
        return "unit";
    case AttributeKind::Bool:
        return value.asInt() != 0 ? "true" : "false";
    case AttributeKind::Int: {
        const std::pair<std::string_view, std::string_view> key(node.op, name);
        const bool narrow =
            std::find(std::begin(kNarrowIntegers), std::end(kNarrowIntegers), key) != std::end(kNarrowIntegers);
        return fmt::format("{} : {}", value.asInt(), narrow ? "i32" : "i64");
    }
    case AttributeKind::Float: {
        const double number = value.asFloat();
        const bool single = name == "epsilon" || Tensor::filled(ElementType::Float32, {}, number).get(0) == number;
        return fmt::format("{} : {}", spellNumber(number, single), single ? "f32" : "f64");
    }
    case AttributeKind::String:
        return spellText(node, name, value.asString());
    case AttributeKind::Ints:
        return spellInts(name, value.asInts());
    case AttributeKind::Floats:
        for (const double number : value.asFloats()) appendItem(items, spellNumber(number, false));
        return items.empty() ? "array<f64>" : "array<f64: " + items + ">";
    case AttributeKind::Strings:
        for (const std::string& text : value.asStrings()) appendItem(items, spellText(node, name, text));
        return "[" + items + "]";
    case AttributeKind::Tensor:
        return spellTensor(value.asTensor());
    case AttributeKind::Type:
        return spellType(value.asType());
    case AttributeKind::List:
        for (const Attribute& item : value.asList()) appendItem(items, spellValue(node, name, item));
        return "[" + items + "]";
    case AttributeKind::Dictionary:
        return spellDictionary(node, name, value.asDictionary());
    default:
        fail(fmt::format("MLIR has no attribute like a {}", toString(value.kind())));
    }
}

std::string spellEntries(const Node& node, const Attributes& entries, bool own) {
    std::string text;
    for (const auto& [name, value] : entries) {
        if (own && (name == "result_types" || holdsRegions(value))) continue;
        const bool defined = own && isDefined(node);
        if (defined && name == "use_global_device_ids" && value.kind() == AttributeKind::Bool) {
            if (value.asInt() != 0) appendItem(text, name);  // It is true by being there.
        } else {
            appendItem(text, spellName(name) + " = " + spellValue(node, defined ? name : std::string_view(), value));
        }
    }
    return text;
}

}  // namespace

std::string spellAttributes(const Node& node) {
    const std::string entries = spellEntries(node, node.attributes, true);
    return entries.empty() ? entries : "{" + entries + "}";
}

std::vector<BlockId> regionsInOrder(const Node& node) {
    std::vector<NamedAttribute> holders;
    for (const NamedAttribute& attribute : node.attributes) {
        if (holdsRegions(attribute.value)) holders.push_back(attribute);
    }
    std::stable_sort(holders.begin(), holders.end(), [](const NamedAttribute& a, const NamedAttribute& b) {
        return std::find(std::begin(kRegions), std::end(kRegions), a.name) <
               std::find(std::begin(kRegions), std::end(kRegions), b.name);
    });
    std::vector<BlockId> regions;
    for (const auto& [name, value] : holders) {
        if (value.kind() == AttributeKind::Block) {
            regions.push_back(value.asBlock());
        } else {
            for (const Attribute& item : value.asList()) regions.push_back(item.asBlock());
        }
    }
    return regions;
}

}  // namespace opscope::hlo_spelling
