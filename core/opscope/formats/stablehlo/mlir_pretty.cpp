#include <algorithm>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/formats/stablehlo/mlir_parser.h>

namespace opscope::mlir_text {
namespace {

/// Whether an op is written as operands, keywords, attributes and types. A mistake in any other goes unnoticed.
bool hasCommonForm(const Operation& op) {
    static const std::vector<std::string_view> kNames = split(
        "abs add after_all and atan2 bitcast_convert broadcast broadcast_in_dim cbrt ceil cholesky clamp compare "
        "complex composite concatenate convert convolution cosine count_leading_zeros create_token custom_call divide "
        "dot dot_general dynamic_broadcast_in_dim dynamic_conv dynamic_iota dynamic_pad dynamic_reshape dynamic_slice "
        "dynamic_update_slice einsum exponential exponential_minus_one fft floor get_dimension_size get_tuple_element "
        "imag iota is_finite log log_plus_one logistic maximum minimum multiply negate not optimization_barrier or "
        "pad partition_id popcnt power real real_dynamic_slice reduce_precision remainder replica_id reshape reverse "
        "rng rng_bit_generator round_nearest_afz round_nearest_even rsqrt select set_dimension_size shift_left "
        "shift_right_arithmetic shift_right_logical sign sine slice sqrt subtract tan tanh top_k transpose tuple "
        "unary_einsum uniform_dequantize uniform_quantize xor",
        ' ');
    static const std::unordered_set<std::string_view> kKnown(kNames.begin(), kNames.end());
    return op.is("func", "call") || (op.isHlo() && kKnown.contains(op.name));
}

/// The attribute that a keyword of a pretty form stands for.
std::string genericName(std::string_view op, std::string_view keyword) {
    struct Renaming {
        std::string_view op;  // Empty for any op that no earlier row names.
        std::string_view keyword;
        std::string_view name;
    };
    static constexpr Renaming kRenamings[] = {{"transpose", "dims", "permutation"},
                                              {"reverse", "dims", "dimensions"},
                                              {"", "dims", "broadcast_dimensions"},
                                              {"iota", "dim", "iota_dimension"},
                                              {"dynamic_iota", "dim", "iota_dimension"},
                                              {"", "dim", "dimension"},
                                              {"broadcast", "sizes", "broadcast_sizes"},
                                              {"", "sizes", "slice_sizes"},
                                              {"pad", "low", "edge_padding_low"},
                                              {"pad", "high", "edge_padding_high"},
                                              {"pad", "interior", "interior_padding"},
                                              {"", "precision", "precision_config"},
                                              {"", "config", "einsum_config"},
                                              {"rng", "distribution", "rng_distribution"},
                                              {"rng_bit_generator", "algorithm", "rng_algorithm"},
                                              {"fft", "type", "fft_type"},
                                              {"fft", "length", "fft_length"},
                                              {"", "stride", "window_strides"},
                                              {"", "pad", "padding"},
                                              {"", "lhs_dilate", "lhs_dilation"},
                                              {"", "rhs_dilate", "rhs_dilation"},
                                              {"", "reverse", "window_reversal"}};
    for (const Renaming& row : kRenamings) {
        if (row.keyword == keyword && (row.op.empty() || row.op == op)) return std::string(row.name);
    }
    return std::string(keyword);
}

Ints integerList(Scanner& in) {
    Ints values;
    in.expect("[");
    in.listUntil("]", [&] { values.push_back(in.integer()); });
    return values;
}

/// The region that `applies stablehlo.add` stands for.
Region appliedRegion(Operation applied, const Operation& reduce) {
    const Type scalar = Type::tensor(reduce.resultTypes.front().element, {});
    const std::size_t offset = reduce.offset;
    applied.results = {{"%(result)"}};
    applied.operands = {{"%(left)", 0, offset}, {"%(right)", 0, offset}};
    applied.resultTypes = {scalar};
    Region body{.arguments = {{"%(left)", scalar, 0, offset}, {"%(right)", scalar, 0, offset}}};
    body.operations.push_back(std::move(applied));
    body.operations.push_back(
        {.dialect = "stablehlo", .name = "return", .operands = {{"%(result)", 0, offset}}, .offset = offset});
    return body;
}

}  // namespace

void Parser::prettyForm(Operation& op) {
    if (op.is("builtin", "module")) return moduleForm(op);
    if (op.is("func", "func")) return functionForm(op);
    if (op.name == "return") return returnForm(op);
    if (op.name == "constant" && (op.isHlo() || in_.peekWord().starts_with("dense"))) return constantForm(op);
    if (op.is("stablehlo", "reduce")) return reduceForm(op);
    if (op.is("stablehlo", "while")) return whileForm(op);
    return hasCommonForm(op) ? commonForm(op) : unknownForm(op);
}

void Parser::signature(Operation& op) {
    const std::size_t start = in_.offset();
    const bool functional = in_.peek() == '(';
    const std::vector<Type> listed = functional ? values_.resultTypes() : values_.types();
    if (functional && listed.size() != op.operands.size() && (op.isHlo() || op.dialect == "func")) {
        in_.failAt(start, fmt::format("the op has {}, but types for {}", countOf(op.operands.size(), "operand"),
                                      listed.size()));
    }
    if (functional || in_.sees("->")) {
        in_.expect("->");
        op.resultTypes = values_.resultTypes();
        return;
    }
    // Without an arrow, the results' types come last.
    const std::size_t count = std::min(listed.size(), op.resultCount());
    op.resultTypes.assign(listed.end() - static_cast<std::ptrdiff_t>(count), listed.end());
    if (op.results.empty() && op.isHlo()) op.resultTypes = {listed.back()};
}

void Parser::commonForm(Operation& op) {
    if (op.name == "call") op.attributes.set("callee", in_.symbol());
    if (op.name == "custom_call") op.attributes.set("call_target_name", in_.symbol());
    if (op.name == "composite") op.attributes.set("name", in_.string());
    if (op.name == "optimization_barrier" && in_.peek() == '{') values_.dictionary(op.attributes);
    const bool enclosed = in_.accept("(");
    if (op.name == "optimization_barrier" && enclosed) return in_.expect(")");
    const auto items = [&] {
        do {
            if (in_.peek() == '%') {
                op.operands.push_back(use());
            } else if (const std::string_view word = in_.peekWord(); !word.empty()) {
                keyword(op, word);
            } else {
                return;
            }
        } while (in_.accept(","));
    };
    items();
    if (enclosed) {
        in_.expect(")");
        items();
    }
    if (op.name == "slice") sliceRanges(op);
    if (op.name == "get_tuple_element") {
        in_.expect("[");
        op.attributes.set("index", in_.integer());
        in_.expect("]");
    }
    if (in_.peek() == '{') values_.dictionary(op.attributes);
    in_.expect(":");
    signature(op);
}

void Parser::keyword(Operation& op, std::string_view word) {
    const std::size_t start = in_.offset();
    in_.accept(word);
    if (op.name == "compare") {
        op.attributes.set(op.operands.empty() ? "comparison_direction" : "compare_type", std::string(word));
        return;
    }
    if (!in_.accept("=")) in_.failAt(start, fmt::format("expected an operand such as %0, but found {}", quote(word)));
    if (word == "dim_numbers") {
        op.attributes.set("dimension_numbers", values_.convDimensions());
    } else if (word == "window") {
        window(op);
    } else if (word == "batching_dims" || word == "contracting_dims") {
        const Attribute* before = op.attributes.find("dot_dimension_numbers");
        Attributes fields = before != nullptr ? before->asDictionary() : Attributes();
        for (const std::string_view side : {"lhs", "rhs"}) {
            if (side == "rhs") in_.expect("x");
            const Ints axes = integerList(in_);
            if (!axes.empty()) fields.set(fmt::format("{}_{}_dimensions", side, word.substr(0, word.find('_'))), axes);
        }
        op.attributes.set("dot_dimension_numbers", Attribute::dictionary(std::move(fields)));
    } else if (word == "format") {
        in_.expect("e");
        op.attributes.set("exponent_bits", in_.size());
        in_.expect("m");
        op.attributes.set("mantissa_bits", in_.size());
    } else if (word == "algorithm" && in_.peek() == '<') {
        const std::size_t body = in_.offset();
        in_.skipItem();
        op.attributes.set("algorithm", opaqueAttribute("#stablehlo.dot_algorithm" + in_.textSince(body)));
    } else {
        op.attributes.set(genericName(op.name, word), values_.bareAttribute());
    }
}

void Parser::sliceRanges(Operation& op) {
    Ints starts;
    Ints ends;
    Ints strides;
    in_.expect("[");
    in_.listUntil("]", [&] {
        starts.push_back(in_.integer());
        in_.expect(":");
        ends.push_back(in_.integer());
        strides.push_back(in_.accept(":") ? in_.integer() : 1);
    });
    op.attributes.set("start_indices", std::move(starts));
    op.attributes.set("limit_indices", std::move(ends));
    op.attributes.set("strides", std::move(strides));
}

void Parser::window(Operation& op) {
    in_.expect("{");
    in_.listUntil("}", [&] {
        const std::string name = genericName(op.name, in_.word("a field of the window"));
        in_.expect("=");
        if (name != "padding") {
            op.attributes.set(name, values_.bareAttribute());
            return;
        }
        Ints padding;
        in_.expect("[");
        in_.listUntil("]", [&] {
            const std::size_t start = in_.offset();
            const Ints pair = integerList(in_);
            if (pair.size() != 2) in_.failAt(start, "an axis is padded by two numbers, [low, high]");
            padding.insert(padding.end(), pair.begin(), pair.end());
        });
        op.attributes.set(name, std::move(padding));
    });
}

void Parser::constantForm(Operation& op) {
    if (in_.peek() == '{') values_.dictionary(op.attributes);
    const std::size_t start = in_.offset();
    op.attributes.set("value", values_.attribute());
    // The result's type is the value's, which is read again because a value of an unknown type keeps only its text.
    const Attribute& value = *op.attributes.find("value");
    if (value.kind() == AttributeKind::Tensor) {
        op.resultTypes = {Type::fixed(value.asTensor().type(), value.asTensor().shape())};
    } else {
        in_.rewind(start);
        in_.word("a value such as dense<1.0>");
        in_.skipItem();
        in_.expect(":");
        op.resultTypes = {values_.type()};
    }
    if (in_.accept(":")) signature(op);
}

void Parser::returnForm(Operation& op) {
    if (in_.peek() == '{') values_.dictionary(op.attributes);
    if (in_.peek() != '%') return;
    do {
        op.operands.push_back(use());
    } while (in_.accept(","));
    if (in_.peek() == '{') values_.dictionary(op.attributes);
    in_.expect(":");
    if (in_.peek() == '(') return signature(op);
    values_.types();
}

void Parser::reduceForm(Operation& op) {
    std::vector<Use> initial;
    do {
        in_.expect("(");
        op.operands.push_back(use());
        in_.expectWord("init");
        in_.expect(":");
        initial.push_back(use());
        in_.expect(")");
    } while (in_.accept(","));
    op.operands.insert(op.operands.end(), initial.begin(), initial.end());

    Operation applied{.offset = op.offset};
    if (in_.acceptWord("applies")) nameOperation(applied, in_.word("an op"));
    in_.expectWord("across");
    in_.expectWord("dimensions");
    in_.expect("=");
    op.attributes.set("dimensions", integerList(in_));
    if (in_.peek() == '{') values_.dictionary(op.attributes);
    in_.expect(":");
    signature(op);
    if (!applied.name.empty()) {
        if (op.resultTypes.size() != 1) in_.failAt(op.offset, "a reduce that applies one op has one result");
        // The op in the region shares the location that follows.
        const std::size_t end = in_.mark();
        applied.location = locations_.read();
        in_.rewind(end);
        op.regions.push_back(appliedRegion(std::move(applied), op));
        return;
    }

    // The text pairs the arguments by input, but the block takes every first one and then every second.
    in_.expectWord("reducer");
    std::vector<Argument> arguments;
    std::vector<Argument> seconds;
    while (in_.accept("(")) {
        arguments.push_back(argument());
        in_.expect(",");
        seconds.push_back(argument());
        in_.expect(")");
    }
    arguments.insert(arguments.end(), seconds.begin(), seconds.end());
    op.regions.push_back(region(std::move(arguments)));
}

void Parser::whileForm(Operation& op) {
    std::vector<Argument> carried;
    in_.expect("(");
    in_.listUntil(")", [&] {
        const std::size_t start = in_.offset();
        carried.push_back({.name = in_.name('%'), .offset = start});
        in_.expect("=");
        op.operands.push_back(use());
    });
    if (in_.accept(":")) op.resultTypes = values_.types();
    if (op.resultTypes.size() != carried.size()) {
        in_.failAt(op.offset, fmt::format("the loop carries {}, but has types for {}", countOf(carried.size(), "value"),
                                          op.resultTypes.size()));
    }
    for (std::size_t i = 0; i < carried.size(); ++i) carried[i].type = op.resultTypes[i];
    optionalAttributes(op);
    for (const std::string_view part : {"cond", "do"}) {
        in_.expectWord(part);
        op.regions.push_back(region(carried));
    }
}

bool Parser::seesDictionary() {
    const std::size_t start = in_.offset();
    in_.expect("{");
    bool dictionary = in_.peek() == '}';
    if (in_.peek() == '"' || !in_.peekWord().empty()) {
        const bool ownLine = in_.atLineStart();
        in_.skipItem();
        dictionary = in_.peek() == '=' || in_.peek() == ',' || (in_.peek() == '}' && !ownLine);
    }
    in_.rewind(start);
    return dictionary;
}

void Parser::unknownValue(Operation& op, std::vector<Argument>& arguments, bool enclosed) {
    const Use value = use();
    if (in_.accept("=")) {
        arguments.push_back({.name = value.name, .offset = value.offset});
        return;
    }
    // `(%a: T) {` declares a region's argument, whereas `(%a : T)` gives an operand's type.
    const bool declares = enclosed && in_.text().substr(value.offset + value.name.size(), 1) == ":";
    if (!declares) return op.operands.push_back(value);
    in_.rewind(value.offset);
    arguments.push_back(argument());
}

// An op whose grammar is unknown is taken to end with its line, unless a bracket is open or its types follow.
// Its operands, regions, attributes and types are picked out, and any other words are kept as "syntax".
void Parser::unknownForm(Operation& op) {
    std::vector<Argument> arguments;
    std::string syntax;
    int depth = 0;
    bool typed = false;
    while (depth > 0 || !(in_.atEnd() || in_.peek() == '}' || in_.peekWord() == "loc" ||
                          (in_.atLineStart() && in_.peek() != ':' && !in_.sees("->")))) {
        const std::size_t start = in_.offset();
        const char next = in_.peek();
        if (next == '%') {
            unknownValue(op, arguments, depth > 0);
        } else if (next == '{' && depth == 0) {
            if (seesDictionary()) {
                values_.dictionary(op.attributes);
            } else {
                op.regions.push_back(region(std::exchange(arguments, {})));
            }
        } else if (depth == 0 && !typed && in_.accept(":")) {
            signature(op);
            typed = true;
            // Elsewhere a lone type may well be an operand's.
            const bool arrow = in_.textSince(start).find("->") != std::string::npos;
            if (!arrow && !op.isHlo() && op.dialect != "sdy") op.resultTypes.clear();
        } else if (depth == 0 && (in_.accept("->") || (typed && in_.acceptWord("to")))) {
            op.resultTypes = values_.resultTypes();
        } else if (in_.accept(",")) {
            if (in_.peek() == '%') unknownValue(op, arguments, depth > 0);
        } else if (in_.accept("(") || (depth > 0 && in_.accept(")"))) {
            depth += next == '(' ? 1 : -1;
        } else {
            if (next == '@') {
                in_.symbol();
            } else {
                in_.skipItem();
            }
            const std::string item = in_.textSince(start);
            if (next == '[' && item.find('%') != std::string::npos) {
                const std::size_t end = in_.mark();
                for (in_.rewind(start + 1); in_.offset() + 1 < end;) {
                    if (in_.peek() == '%') {
                        op.operands.push_back(use());
                    } else {
                        in_.skipItem();
                    }
                }
                in_.rewind(end);
            } else if (op.dialect == "sdy" && next == '<' && syntax.empty()) {
                op.attributes.set("sharding", opaqueAttribute("#sdy.sharding" + item));
            } else {
                syntax += (syntax.empty() ? "" : " ") + item;
            }
        }
    }
    if (!syntax.empty()) op.attributes.set("syntax", std::move(syntax));
    if (op.resultTypes.size() < op.resultCount()) op.resultTypes.assign(op.resultCount(), Type());
}

}  // namespace opscope::mlir_text
