#include <algorithm>
#include <array>
#include <cmath>

#include <opscope/base/text.h>
#include <opscope/eval/inference.h>
#include <opscope/ir/describe.h>
#include <opscope/layout/box_text.h>
#include <opscope/ops/registry.h>

namespace opscope {
namespace {

constexpr std::size_t kTitleCells = 28;
constexpr std::size_t kLineCells = 34;
constexpr std::size_t kMostAttributes = 4;
constexpr std::size_t kMostWeights = 6;
constexpr std::int64_t kMostElementsShown = 6;
constexpr std::size_t kSmallestRepeat = 4;  // Nodes. That every Linear is like the next is no news.
constexpr double kPadding = 10;
constexpr double kNarrowest = 56;

bool startsCharacter(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U;
}

/// From U+3000 on, which is where the wide scripts start, the first byte is 0xE3 or more.
std::size_t cellsOfByte(char byte) {
    if (!startsCharacter(byte)) return 0;
    return static_cast<unsigned char>(byte) >= 0xE3U ? 2 : 1;
}

double widthOf(TextRole role, std::string_view text) {
    const double cell = role == TextRole::Title ? metrics::kTitleCharWidth : metrics::kCharWidth;
    return std::ceil(static_cast<double>(cellsOf(text)) * cell);
}

void place(Box& box, TextLine line) {
    box.rect.width = std::max(box.rect.width, line.rect.right() + kPadding);
    box.lines.push_back(std::move(line));
}

Box titled(BoxKind kind, std::string_view title) {
    Box box{.kind = kind, .rect = {0, 0, kNarrowest, metrics::kTitleHeight}};
    std::string text = elided(title, kTitleCells);
    const double width = widthOf(TextRole::Title, text);
    const double left = kind == BoxKind::Frame ? kPadding : std::max(kPadding, (kNarrowest - width) / 2);
    place(box, {TextRole::Title, std::move(text), {left, 0, width, metrics::kTitleHeight}});
    return box;
}

void addLine(Box& box, TextRole role, std::string_view raw, ValueId value = {}) {
    constexpr double kInset = 3;  // Above the first line and below the last.
    std::string text = elided(raw, kLineCells);
    const double top = box.lines.size() == 1 ? metrics::kTitleHeight + kInset : box.lines.back().rect.bottom();
    const Rect rect{kPadding, top, widthOf(role, text), metrics::kLineHeight};
    box.rect.height = rect.bottom() + kInset;
    box.lines[0].rect.x = kPadding;  // Only a title by itself is centred.
    place(box, {role, std::move(text), rect, value});
}

/// In the title's band, so that a frame's text takes no more height than its title.
void addBesideTitle(Box& frame, std::string text) {
    const Rect rect{frame.lines[0].rect.right() + metrics::kTitleCharWidth, 0, widthOf(TextRole::Detail, text),
                    metrics::kTitleHeight};
    place(frame, {TextRole::Detail, std::move(text), rect});
}

/// The specification's name for an operand that is often a weight, or else its position.
std::string operandName(const Node& node, std::size_t position) {
    struct Names {
        std::string_view ops;
        std::array<std::string_view, 5> operands;
    };
    static constexpr Names kNames[] = {
        {" Conv ConvTranspose FusedConv ", {"X", "W", "B", "Z"}},
        {" Gemm MatMul FusedGemm FusedMatMul Add Sub Mul Div Equal Less Greater ", {"A", "B", "C"}},
        {" BatchNormalization InstanceNormalization LayerNormalization GroupNormalization RMSNormalization ",
         {"X", "scale", "B", "mean", "var"}},
        {" LSTM GRU RNN ", {"X", "W", "R", "B", "lengths"}},
        {" Reshape Expand ", {"data", "shape"}},
        {" Gather GatherElements GatherND ScatterND ScatterElements ", {"data", "indices", "updates"}},
        {" Squeeze Unsqueeze ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd ReduceL2 ", {"data", "axes"}},
        {" Slice ", {"data", "starts", "ends", "axes", "steps"}},
        {" Split ", {"input", "split"}},
        {" Clip ", {"input", "min", "max"}},
        {" Pow ", {"X", "Y"}},
        {" Where ", {"condition", "X", "Y"}},
        {" Range ", {"start", "limit", "delta"}},
        {" Pad ", {"data", "pads", "value", "axes"}},
        {" Resize ", {"X", "roi", "scales", "sizes"}},
        {" QuantizeLinear DequantizeLinear ", {"x", "scale", "zero"}}};
    const std::string word = " " + node.op + " ";
    const bool oldResize = node.op == "Resize" && node.version < 11;
    for (const Names& names : kNames) {
        if (oldResize || position >= names.operands.size() || names.operands[position].empty()) continue;
        if (names.ops.find(word) != std::string_view::npos) return std::string(names.operands[position]);
    }
    return "in" + std::to_string(position);
}

/// Whether an attribute tells the reader something: it is no default, no subgraph and no setting for training.
bool isKeyAttribute(const NamedAttribute& attribute, const OpDef* definition) {
    if (attribute.name == "result_types") return false;  // The edges show types.
    const auto& [name, value] = attribute;
    if (value.kind() == AttributeKind::Block || name == "momentum" || name == "epsilon") return false;
    if (value.kind() == AttributeKind::Ints && (name == "dilations" || name == "strides" || name == "pads")) {
        const std::int64_t neutral = name == "pads" ? 0 : 1;
        return std::any_of(value.asInts().begin(), value.asInts().end(), [&](std::int64_t n) { return n != neutral; });
    }
    const Attribute* usual = definition ? definition->defaults.find(name) : nullptr;
    return !usual || toString(*usual) != toString(value);
}

OpCategory categoryOf(const OpDef* definition) {
    return definition ? definition->category : OpCategory::Other;
}

/// The elements of a constant scalar or short list, or empty.
std::string elementsOf(const LazyTensor& constant) {
    if (!constant || constant.shape().size() > 1 || constant.whyUnavailable()) return {};
    if (!constant.shape().empty() &&
        (constant.type() != ElementType::Int64 || constant.shape()[0] > kMostElementsShown)) {
        return {};
    }
    try {
        return previewElements(constant.load());
    } catch (const Error&) {
        return {};  // Drawing needs no weights; the line then shows the shape.
    }
}

}  // namespace

std::size_t cellsOf(std::string_view text) {
    std::size_t cells = 0;
    for (const char byte : text) cells += cellsOfByte(byte);
    return cells;
}

std::string elided(std::string_view text, std::size_t cells) {
    std::string whole = printable(text);
    if (cellsOf(whole) <= cells) return whole;
    // Names mostly differ at their ends, so the tail gets the larger share.
    std::size_t head = 0;
    std::size_t used = 1;
    while (used + cellsOfByte(whole[head]) <= 1 + cells / 3) used += cellsOfByte(whole[head++]);
    std::size_t tail = whole.size();
    while (used + cellsOfByte(whole[tail - 1]) <= cells) used += cellsOfByte(whole[--tail]);
    while (tail < whole.size() && !startsCharacter(whole[tail])) ++tail;
    return whole.substr(0, head) + "…" + whole.substr(tail);
}

bool BoxWriter::isFolded(ValueId value) const {
    const Value& source = graph_[value];
    return source.producer ? bool(hierarchy_.foldedInto(source.producer)) : bool(source.weight);
}

bool BoxWriter::isAuxiliary(ValueId value) const {
    const Type& type = types_[value];
    return type.element == ElementType::Int64 || type.element == ElementType::Bool ||
           (type.dims && type.dims->size() < 2);
}

std::string BoxWriter::shapeOf(ValueId value) const {
    const Type& type = types_[value];
    if (type.kind == TypeKind::Unknown || (type.isTensor() && !type.dims)) return {};
    if (!type.isTensor()) return elided(toString(type), kLineCells);
    if (type.dims->empty()) return "scalar";
    std::string text;
    for (const Dim& dim : *type.dims) {
        if (!text.empty()) text += "×";
        const std::string size = toString(dim);
        text += dim.isSymbolic() && size.find_first_of("+-") != std::string::npos ? "(" + size + ")" : size;
    }
    return elided(text, kLineCells);
}

void BoxWriter::addWeight(Box& box, std::string_view role, ValueId value) const {
    const std::string elements = elementsOf(types_.facts[value.index()].constant);
    std::string text = elements.empty() ? shapeOf(value) : "= " + elements;
    // A vector's shape is one number, which by itself would read as its value.
    const Type& type = types_[value];
    if (elements.empty() && type.isTensor() && type.dims && type.dims->size() == 1)
        text += text == "1" ? " value" : " values";
    addLine(box, TextRole::Weight, std::string(role) + " " + text, value);
}

void BoxWriter::addAttributes(Box& box, const Node& node) const {
    const OpDef* definition = OpRegistry::global().find(node);
    std::size_t count = 0;
    for (const NamedAttribute& attribute : node.attributes) {
        if (!isKeyAttribute(attribute, definition) || ++count > kMostAttributes) continue;
        const bool isType = node.op == "Cast" && attribute.name == "to" && node.outputs.size() == 1 &&
                            node.outputs[0] && types_[node.outputs[0]].element != ElementType::Undefined;
        const std::string value =
            isType ? std::string(toString(types_[node.outputs[0]].element)) : toString(attribute.value);
        addLine(box, TextRole::Attribute, attribute.name + " = " + value);
    }
    if (count > kMostAttributes) addLine(box, TextRole::Detail, "+" + countOf(count - kMostAttributes, "attribute"));
}

Box BoxWriter::node(NodeId id) const {
    const Node& node = graph_[id];
    Box box = titled(BoxKind::Node, node.op);
    box.node = id;
    box.category = categoryOf(OpRegistry::global().find(node));
    if (options_.names) addLine(box, TextRole::Detail, labelOf(graph_, id));
    std::size_t count = 0;
    for (std::size_t i = 0; options_.weights && i < node.inputs.size(); ++i) {
        if (!node.inputs[i] || !isFolded(node.inputs[i]) || ++count > kMostWeights) continue;
        addWeight(box, operandName(node, i), node.inputs[i]);
    }
    if (count > kMostWeights) addLine(box, TextRole::Detail, "+" + countOf(count - kMostWeights, "weight"));
    if (options_.attributes && !node.attributes.empty()) addAttributes(box, node);
    return box;
}

Box BoxWriter::expandable(NodeId id, bool open) const {
    if (!open) {
        Box box = node(id);
        box.expands = !options_.flat && canExpand(graph_, types_, id);
        if (!box.expands) return box;
        // A title by itself is centred, so it needs the room on both sides.
        const double room = box.lines.size() == 1 ? 2 * metrics::kSignWidth - kPadding : metrics::kSignWidth;
        box.rect.width = std::max(box.rect.width, box.lines[0].rect.right() + room + kPadding / 2);
        return box;
    }
    Box box = titled(BoxKind::Frame, graph_[id].op);
    box.node = id;
    box.category = categoryOf(OpRegistry::global().find(graph_[id]));
    box.expands = true;
    addBesideTitle(box, options_.names ? elided(labelOf(graph_, id), kTitleCells) : "expanded");
    return box;
}

std::optional<ExpansionBoxes> BoxWriter::expansion(NodeId id) const {
    const std::vector<NodeId>& wanted = options_.expanded;
    if (options_.flat || std::find(wanted.begin(), wanted.end(), id) == wanted.end()) return std::nullopt;
    return expansionBoxes(graph_, types_, id, *this, options_);
}

Box BoxWriter::group(GroupId id, bool open) const {
    const Group& group = hierarchy_[id];
    // An item of a list of modules is named only by its number, which says little without the list's name.
    const Group& parent = hierarchy_[group.parent];
    const bool numbered =
        parent.kind == GroupKind::Scope && group.name.find_first_not_of("0123456789") == std::string::npos;
    const std::string title = numbered ? parent.name.substr(parent.name.rfind('/') + 1) + "/" + group.name : group.name;
    Box box = titled(open ? BoxKind::Frame : BoxKind::ClosedGroup, title);
    box.group = id;
    if (group.node && group.kind != GroupKind::Subgraph) {
        box.node = group.node;
        box.category = categoryOf(OpRegistry::global().find(graph_[group.node]));
    }
    std::string_view detail = group.node && !options_.names ? std::string_view() : group.detail;
    if (group.kind == GroupKind::Scope) detail.remove_prefix(detail.rfind('.') + 1);  // A class, less its package.
    if (detail == group.name) detail = {};
    const std::string repeat =
        group.repeatCount > 1 && !group.auxiliary && group.nodeCount >= kSmallestRepeat
            ? "repeat " + std::to_string(group.repeatIndex + 1) + "/" + std::to_string(group.repeatCount)
            : "";
    if (!open) {
        if (!detail.empty()) addLine(box, TextRole::Detail, detail);
        addLine(box, TextRole::Detail, countOf(group.nodeCount, "node"));
        if (!repeat.empty()) addLine(box, TextRole::Detail, repeat);
    } else if (!detail.empty() || !repeat.empty()) {
        addBesideTitle(box, elided(detail, kTitleCells) + (detail.empty() || repeat.empty() ? "" : ", ") + repeat);
    }
    return box;
}

Box BoxWriter::terminal(BoxKind kind, ValueId value, ValueId source) const {
    Box box = titled(kind, labelOf(graph_, value));
    box.value = value;
    if (types_[value].kind != TypeKind::Unknown) addLine(box, TextRole::Detail, toString(types_[value]));
    if (options_.weights && source && isFolded(source)) addWeight(box, "constant", source);
    return box;
}

Box BoxWriter::stub(ValueId value, std::string_view text) {
    constexpr double kInset = 2;
    Box box{.kind = BoxKind::Stub, .rect = {0, 0, 0, metrics::kLineHeight + 2 * kInset}, .value = value};
    std::string shown = elided(text, kTitleCells);
    const Rect rect{kPadding, kInset, widthOf(TextRole::Detail, shown), metrics::kLineHeight};
    place(box, {TextRole::Detail, std::move(shown), rect});
    return box;
}

}  // namespace opscope
