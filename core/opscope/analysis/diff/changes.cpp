#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include <opscope/analysis/diff/changes.h>
#include <opscope/ir/describe.h>
#include <opscope/ops/registry.h>

namespace opscope {

/// A node as it is compared.
struct ChangeFinder::Reading {
    Reading(const PairedSide& ofSide, NodeId id)
        : side(ofSide),
          node(ofSide.graph[id]),
          function(ofSide.graph.calledFunction(node)),
          definition(function != nullptr ? nullptr : OpRegistry::global().find(node)),
          attributes(canonicalAttributes(ofSide.graph, node)),
          operands(node.inputs) {}

    /// The setting's numbers, if it is an attribute or a small weight.
    std::optional<Tensor> read(const Setting& setting) const;

    /// `axes` counted from the front, where the rank is known.
    Ints fromFront(Ints axes) const;

    const PairedSide& side;
    const Node& node;
    const Function* function;
    const OpDef* definition;
    Attributes attributes;
    std::vector<ValueId> operands;
};

namespace {

struct NewMeaning {
    std::string_view op;
    int since = 0;
};

/// Versions from which an op computes something else from the same operands and attributes.
constexpr auto kNewMeanings = std::to_array<NewMeaning>({{"Softmax", 13},
                                                         {"LogSoftmax", 13},
                                                         {"Hardmax", 13},
                                                         {"GroupNormalization", 21},
                                                         {"OneHot", 11},
                                                         {"Scan", 9},
                                                         {"Resize", 11},
                                                         {"RoiAlign", 16},
                                                         {"DFT", 20},
                                                         {"Attention", 24}});

std::optional<Ints> axesIn(const Attribute* attribute) {
    if (attribute != nullptr && attribute->kind() == AttributeKind::Int) return Ints{attribute->asInt()};
    if (attribute != nullptr && attribute->kind() == AttributeKind::Ints) return attribute->asInts();
    return std::nullopt;
}

/// Whether knowing the rank could show two lists of axes to be one. Type inference waits for this.
bool differInSignOnly(const Ints& a, const Ints& b) {
    return a != b && std::equal(a.begin(), a.end(), b.begin(), b.end(),
                                [](std::int64_t x, std::int64_t y) { return x == y || (x < 0) != (y < 0); });
}

std::string textOf(const Attribute* attribute) {
    return attribute != nullptr ? toString(*attribute) : std::string();
}

std::string elementTypeText(const Attribute* attribute) {
    if (attribute == nullptr || attribute->kind() != AttributeKind::Int) return textOf(attribute);
    const std::optional<ElementType> type = elementTypeNumbered(attribute->asInt());
    return type ? std::string(toString(*type)) : textOf(attribute);
}

/// How many results a node has, where that may change what they hold.
std::size_t resultCount(const Node& node) {
    if (node.op == "Split") return node.outputs.size();
    std::size_t count = node.outputs.size();
    while (count > 0 && !node.outputs[count - 1]) --count;
    return count;
}

/// Compares the types of inputs. Named sizes count by which of them are tied together, and not by their names.
class InputTypes {
public:
    void compare(const Type& a, const Type& b) {
        if (a.kind != b.kind || a.element != b.element || a.items.size() != b.items.size()) elementsDiffer = true;
        for (std::size_t i = 0; i < std::min(a.items.size(), b.items.size()); ++i) compare(a.items[i], b.items[i]);
        if (!a.dims || !b.dims || a.dims->size() != b.dims->size()) {
            shapesDiffer = shapesDiffer || a.dims || b.dims;
            return;
        }
        for (std::size_t axis = 0; axis < a.dims->size(); ++axis) {
            if (!same((*a.dims)[axis], (*b.dims)[axis])) shapesDiffer = true;
        }
    }

    bool elementsDiffer = false;
    bool shapesDiffer = false;

private:
    using FirstUses = std::map<std::string, std::size_t>;

    bool same(const Dim& a, const Dim& b) {
        if (a.isConstant() || b.isConstant()) return a == b;
        ++uses_;
        return firstUse(inA_, a) == firstUse(inB_, b);
    }

    std::size_t firstUse(FirstUses& known, const Dim& dim) const {
        return dim.isUnknown() ? uses_ : known.try_emplace(toString(dim), uses_).first->second;
    }

    FirstUses inA_;
    FirstUses inB_;
    std::size_t uses_ = 0;
};

}  // namespace

Change changeOf(ChangeKind kind, std::string subject, std::string inA, std::string inB, ValueIds values) {
    return {kind, std::move(subject), std::move(inA), std::move(inB), values.first, values.second, std::nullopt};
}

std::optional<Tensor> ChangeFinder::Reading::read(const Setting& setting) const {
    constexpr std::size_t kLongest = 1024;
    const Attribute* attribute = attributes.find(setting.name);
    if (setting.position < operands.size() && operands[setting.position]) {
        const LazyTensor weight = weightBehind(side.graph, operands[setting.position]);
        if (attribute != nullptr || !weight || weight.size() > kLongest) return std::nullopt;
        if (!isFloat(weight.type()) && !isInteger(weight.type())) return std::nullopt;
        if (weight.whyUnavailable() || !tryHash(weight)) return std::nullopt;
        return weight.load();
    }
    if (const std::optional<Ints> list = axesIn(attribute)) {
        return Tensor::fromInts(ElementType::Int64, {std::ssize(*list)}, *list);
    }
    if (attribute == nullptr || attribute->kind() != AttributeKind::Float) return std::nullopt;
    return Tensor::filled(ElementType::Float32, {}, attribute->asFloat());
}

Ints ChangeFinder::Reading::fromFront(Ints axes) const {
    if (std::none_of(axes.begin(), axes.end(), [](std::int64_t axis) { return axis < 0; })) return axes;
    return axesFromFront(node, side.types(), std::move(axes));
}

bool ChangeFinder::ignores(ChangeKind kind) const {
    return std::find(options_.ignored.begin(), options_.ignored.end(), kind) != options_.ignored.end();
}

/// Takes out the settings that say the same in two ways: as attribute and as operand, or with axes from either end.
void ChangeFinder::dropEqualSettings(Reading& a, Reading& b) const {
    const auto sameAxes = [&](const Ints& x, const Ints& y) {
        return differInSignOnly(x, y) && a.fromFront(x) == b.fromFront(y);
    };
    for (const Setting& setting : settingsOf(a.node)) {
        const std::optional<Tensor> x = a.read(setting);
        const std::optional<Tensor> y = b.read(setting);
        if (!x || !y || isFloat(x->type()) != isFloat(y->type())) continue;
        const bool same = isFloat(x->type()) ? x->type() == y->type() && x->toDoubles() == y->toDoubles()
                                             : x->toInts() == y->toInts() || (setting.name.starts_with("ax") &&
                                                                              sameAxes(x->toInts(), y->toInts()));
        if (!same) continue;
        for (Reading* reading : {&a, &b}) {
            reading->attributes.erase(setting.name);
            if (setting.position < reading->operands.size()) reading->operands[setting.position] = {};
        }
    }
    for (const std::string_view name : {"axis", "axes"}) {
        const std::optional<Ints> x = axesIn(a.attributes.find(name));
        const std::optional<Ints> y = axesIn(b.attributes.find(name));
        if (!x || !y || !sameAxes(*x, *y)) continue;
        a.attributes.erase(name);
        b.attributes.erase(name);
    }
    if (a.definition == b.definition) return;

    // At its default, an attribute that only one version has means what the other does, but for kNewMeanings.
    for (const auto& [own, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
        for (const auto& [name, fallback] : own->definition->defaults) {
            const Attribute* value = own->attributes.find(name);
            if (value == nullptr || other->attributes.find(name) != nullptr) continue;
            if (hashAttribute(*value) == hashAttribute(fallback)) own->attributes.erase(name);
        }
    }
}

void ChangeFinder::ofAttributes(const Attributes& a, const Attributes& b, const std::string& prefix, Changes& changes) {
    std::set<std::string_view> names;
    for (const NamedAttribute& attribute : a) names.insert(attribute.name);
    for (const NamedAttribute& attribute : b) names.insert(attribute.name);
    const auto unreadable = [&](const Attribute& attribute, std::string_view name) {
        bool found = false;
        const bool list = attribute.kind() == AttributeKind::List;
        for (const Attribute& item : list ? std::span(attribute.asList()) : std::span(&attribute, 1)) {
            if (item.kind() != AttributeKind::Tensor || tryHash(item.asTensor())) continue;
            noteUnchecked(item.asTensor(), "attribute " + std::string(name));
            found = true;
        }
        return found;
    };
    for (const std::string_view name : names) {
        const Attribute* x = a.find(name);
        const Attribute* y = b.find(name);
        if (x != nullptr && y != nullptr) {
            if (unreadable(*x, name) || unreadable(*y, name) ? textOf(x) == textOf(y)
                                                             : hashAttribute(*x) == hashAttribute(*y)) {
                continue;
            }
        }
        const std::string subject = prefix + std::string(name);
        const bool namesType = name == "to" || name == "dtype" || name == "output_dtype";
        changes.push_back(namesType ? changeOf(ChangeKind::ElementType, subject, elementTypeText(x), elementTypeText(y))
                                    : changeOf(ChangeKind::Attribute, subject, textOf(x), textOf(y)));
    }
}

void ChangeFinder::ofNodeAttributes(const Reading& a, const Reading& b, Changes& changes) {
    const std::size_t first = changes.size();
    ofAttributes(a.attributes, b.attributes, "", changes);
    for (Change& change : std::span(changes).subspan(first)) {
        // A default that the canonical form leaves out reads better as the file has it.
        if (change.inA.empty()) change.inA = textOf(a.node.attributes.find(change.subject));
        if (change.inB.empty()) change.inB = textOf(b.node.attributes.find(change.subject));
    }

    std::map<std::string, std::pair<BlockId, BlockId>> subgraphs;
    for (const auto& [name, block] : namedSubgraphs(a.node)) subgraphs[name].first = block;
    for (const auto& [name, block] : namedSubgraphs(b.node)) subgraphs[name].second = block;
    for (const auto& [name, blocks] : subgraphs) {
        if (blocks.first && blocks.second) {
            ofBlocks(blocks.first, blocks.second, name + " ", changes);
        } else {
            changes.push_back(
                changeOf(ChangeKind::Attribute, name, blocks.first ? "a graph" : "", blocks.second ? "a graph" : ""));
        }
    }
}

void ChangeFinder::ofMeaning(const Reading& a, const Reading& b, Changes& changes) const {
    if ((a.function == nullptr) != (b.function == nullptr)) {
        const auto text = [](const Reading& reading) { return reading.function != nullptr ? "a function" : ""; };
        changes.push_back(changeOf(ChangeKind::Attribute, "definition", text(a), text(b)));
    }
    const bool countMatters =
        a.definition == nullptr || a.definition->outputs.most == kAnyNumber || a.node.op == "BatchNormalization";
    if (countMatters && resultCount(a.node) != resultCount(b.node)) {
        changes.push_back(changeOf(ChangeKind::Output, "results", std::to_string(resultCount(a.node)),
                                   std::to_string(resultCount(b.node))));
    }
    if (a.node.version == b.node.version || !a.node.domain.empty()) return;

    // Softmax and its kin used to span every axis from theirs on, which is the same thing for the last.
    const auto alongLastAxis = [](const Reading& reading) {
        const std::optional<Ints> axis = axesIn(canonicalAttributes(reading.side.graph, reading.node).find("axis"));
        return axis && (*axis == Ints{-1} || *axis == reading.fromFront({-1}));
    };
    for (const auto& [op, since] : kNewMeanings) {
        if (op != a.node.op || (a.node.version < since) == (b.node.version < since)) continue;
        if (op.ends_with("max") && alongLastAxis(a) && alongLastAxis(b)) continue;
        changes.push_back(changeOf(ChangeKind::Opset, "meaning", fmt::format("as in opset {}", a.node.version),
                                   fmt::format("as in opset {}", b.node.version)));
    }
}

Changes ChangeFinder::ofNodes(NodeId a, NodeId b) {
    Reading x(a_, a);
    Reading y(b_, b);
    if (x.definition != nullptr && y.definition != nullptr) dropEqualSettings(x, y);

    Changes changes;
    ofMeaning(x, y, changes);
    ofNodeAttributes(x, y, changes);
    ListRules rules;
    rules.reader = a;
    if (x.definition != nullptr && y.definition != nullptr) {
        rules.commutative = isCommutative(x.node) && isCommutative(y.node);
        rules.variadic = x.definition->inputs.most == kAnyNumber;
    }
    ofLists(x.operands, y.operands, rules, changes);
    return changes;
}

void ChangeFinder::ofInputs(BlockId a, BlockId b, const std::string& prefix, Changes& changes) const {
    const std::vector<ValueId> inA = a_.fedInputs(a);
    const std::vector<ValueId> inB = b_.fedInputs(b);
    const auto subject = [&](std::size_t position) { return fmt::format("{}input {}", prefix, position); };
    const auto text = [](const PairedSide& side, ValueId input) {
        return fmt::format("'{}' {}", labelOf(side.graph, input), toString(side.graph[input].declared));
    };

    std::map<ValueId, std::size_t> positionInB;
    std::vector<ValueId> keptInB;
    for (std::size_t j = 0; j < inB.size(); ++j) {
        positionInB[inB[j]] = j;
        if (b_.valuePartner[inB[j].index()]) {
            keptInB.push_back(inB[j]);
        } else {
            changes.push_back(changeOf(ChangeKind::Input, subject(j), "", text(b_, inB[j]), {{}, inB[j]}));
        }
    }

    InputTypes types;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < inA.size(); ++i) {
        const ValueIds values(inA[i], a_.valuePartner[inA[i].index()]);
        if (!values.second) {
            changes.push_back(changeOf(ChangeKind::Input, subject(i), text(a_, inA[i]), "", values));
            continue;
        }
        // A subgraph's or function's inputs are bound by position, and take their types from what is passed.
        const std::size_t j = positionInB[values.second];
        if (const ValueId there = keptInB[kept++]; there != values.second) {
            changes.push_back(changeOf(ChangeKind::Input, subject(std::min(i, positionInB[there])), text(a_, inA[i]),
                                       text(b_, there), {inA[i], there}));
        }
        if (a != Graph::kMain) continue;

        const Type& x = a_.graph[values.first].declared;
        const Type& y = b_.graph[values.second].declared;
        types.compare(x, y);
        const auto report = [&](ChangeKind kind) {
            changes.push_back(changeOf(kind, subject(std::min(i, j)), toString(x), toString(y), values));
        };
        if (std::exchange(types.elementsDiffer, false)) report(ChangeKind::ElementType);
        if (std::exchange(types.shapesDiffer, false)) report(ChangeKind::Shape);
    }
}

void ChangeFinder::ofBlocks(BlockId a, BlockId b, const std::string& prefix, Changes& changes) {
    ofInputs(a, b, prefix, changes);
    ListRules rules;
    rules.noun = prefix + "output";
    rules.rewired = rules.reordered = ChangeKind::Output;
    rules.variadic = true;
    ofLists(a_.graph[a].outputs, b_.graph[b].outputs, rules, changes);
}

}  // namespace opscope
