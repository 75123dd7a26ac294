#include <algorithm>

#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/formats/stablehlo/mlir_parser.h>

namespace opscope::mlir_text {
namespace {

constexpr std::int64_t kMostResults = 1 << 16;

/// Older files write lists of axes as tensors, and every file writes `padding` so.
bool isListOfIntegers(const NamedAttribute& attribute) {
    if (attribute.value.kind() != AttributeKind::Tensor) return false;
    if (attribute.name == "value" || attribute.name == "replica_groups") return false;
    const LazyTensor& tensor = attribute.value.asTensor();
    return (isInteger(tensor.type()) || tensor.type() == ElementType::Bool) && !tensor.whyUnavailable() &&
           (tensor.shape().size() <= 1 || attribute.name == "padding") && tensor.size() <= 2 * limits::kRank;
}

/// Sorts the attributes, so that they do not depend on the form that the op was written in.
void normaliseAttributes(Operation& op) {
    std::vector<NamedAttribute> sorted(op.attributes.begin(), op.attributes.end());
    std::sort(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
    op.attributes = {};
    for (NamedAttribute& attribute : sorted) {
        if (op.isHlo() && isListOfIntegers(attribute)) attribute.value = attribute.value.asTensor().load().toInts();
        const bool empty = attribute.value.kind() == AttributeKind::Ints && attribute.value.asInts().empty();
        if (empty && attribute.name == "precision_config") continue;
        op.attributes.set(std::move(attribute.name), std::move(attribute.value));
    }
}

}  // namespace

std::size_t Operation::resultCount() const {
    std::size_t count = 0;
    for (const ResultGroup& group : results) count += group.count;
    return count;
}

std::vector<Operation> Parser::file() {
    std::vector<Operation> operations;
    while (!in_.atEnd()) {
        if (in_.accept("{-#")) {
            // Resources, which the constants that name them have looked up.
            while (!in_.accept("#-}")) in_.skipItem();
        } else if (in_.peek() == '#' || in_.peek() == '!') {
            const std::string_view name = in_.name(in_.peek());
            in_.expect("=");
            if (in_.peekWord() == "loc") {
                locations_.defineAlias(name);
            } else {
                values_.defineAlias(name);
            }
        } else {
            operations.push_back(operation());
        }
    }
    return operations;
}

void Parser::nameOperation(Operation& op, std::string_view fullName) {
    const std::size_t dot = fullName.find('.');
    if (dot == std::string_view::npos) {
        if (fullName != "module" && fullName != "func" && fullName != "call" && fullName != "return") {
            in_.failAt(op.offset, fmt::format("expected an op, but found {}", quote(fullName.substr(0, 40))),
                       "an op's name starts with its dialect, as in stablehlo.add");
        }
        op.dialect = fullName == "module" ? "builtin" : "func";
        op.name = fullName;
        return;
    }
    op.dialect = fullName.substr(0, dot);
    op.name = fullName.substr(dot + 1);
    if (op.dialect.empty() || op.name.empty())
        in_.failAt(op.offset, fmt::format("{} is not an op's name", quote(fullName)));
    if (op.dialect == "mhlo") op.dialect = "stablehlo";
    if (op.dialect == "vhlo") {
        in_.failAt(op.offset, "the module is in VHLO, the versioned form of StableHLO",
                   "convert it with `stablehlo-opt --vhlo-to-version=target=current --vhlo-legalize-to-stablehlo`");
    }
}

Operation Parser::operation() {
    Operation op{.offset = in_.offset()};
    if (in_.peek() == '%') {
        in_.listUntil("=", [&] {
            const std::string_view name = in_.name('%');
            const std::int64_t count = in_.accept(":") ? in_.size() : 1;
            if (count < 1 || count > kMostResults) {
                in_.failAt(op.offset, fmt::format("a name stands for 1 to {} results, not {}", kMostResults, count));
            }
            op.results.push_back({name, static_cast<std::size_t>(count)});
        });
    }
    if (in_.peek() == '"') {
        nameOperation(op, in_.string());
        genericForm(op);
    } else {
        nameOperation(op, in_.word("an op"));
        prettyForm(op);
    }
    op.location = locations_.read();
    if (!op.results.empty() && op.resultCount() != op.resultTypes.size()) {
        in_.failAt(op.offset, fmt::format("the op names {}, but has types for {}", countOf(op.resultCount(), "result"),
                                          op.resultTypes.size()));
    }
    normaliseAttributes(op);
    return op;
}

void Parser::genericForm(Operation& op) {
    in_.expect("(");
    in_.listUntil(")", [&] { op.operands.push_back(use()); });
    if (in_.accept("<")) {
        values_.dictionary(op.attributes);
        in_.expect(">");
    }
    if (in_.accept("(")) in_.listUntil(")", [&] { op.regions.push_back(region()); });
    if (in_.peek() == '{') values_.dictionary(op.attributes);
    in_.expect(":");
    if (in_.peek() != '(') in_.failExpecting("the operands' types in parentheses");
    signature(op);
}

Region Parser::region(std::vector<Argument> arguments) {
    const Scanner::Nested nested(in_);
    Region found{.arguments = std::move(arguments)};
    in_.expect("{");
    if (in_.peek() == '^') {
        in_.name('^');
        if (in_.peek() == '(') found.arguments = argumentList();
        in_.expect(":");
    }
    while (!in_.accept("}")) {
        if (in_.atEnd()) in_.failExpecting("'}'");
        if (in_.peek() == '^') in_.failAt(in_.offset(), "a region has a second block, which StableHLO does not allow");
        found.operations.push_back(operation());
    }
    return found;
}

Argument Parser::argument() {
    Argument found{.offset = in_.offset()};
    // A function that is only declared gives types alone.
    if (in_.peek() == '%') {
        found.name = in_.name('%');
        in_.expect(":");
    }
    found.type = values_.type();
    if (in_.peek() == '{') in_.skipItem();
    found.location = locations_.read();
    return found;
}

std::vector<Argument> Parser::argumentList() {
    std::vector<Argument> arguments;
    in_.expect("(");
    in_.listUntil(")", [&] { arguments.push_back(argument()); });
    return arguments;
}

Use Parser::use() {
    Use found{.offset = in_.offset()};
    found.name = in_.name('%');
    if (in_.text().substr(in_.mark(), 1) == "#" && in_.accept("#")) found.index = static_cast<std::size_t>(in_.size());
    return found;
}

void Parser::optionalAttributes(Operation& op) {
    if (in_.acceptWord("attributes")) values_.dictionary(op.attributes);
}

void Parser::moduleForm(Operation& op) {
    if (in_.peek() == '@') op.attributes.set("sym_name", in_.symbol());
    optionalAttributes(op);
    op.regions.push_back(region());
}

void Parser::functionForm(Operation& op) {
    if (in_.peek() != '@') op.attributes.set("sym_visibility", std::string(in_.word("the function's name")));
    op.attributes.set("sym_name", in_.symbol());
    std::vector<Argument> arguments = argumentList();
    if (in_.accept("->")) values_.resultTypes();
    optionalAttributes(op);
    if (in_.peek() == '{') op.regions.push_back(region(std::move(arguments)));
}

}  // namespace opscope::mlir_text
