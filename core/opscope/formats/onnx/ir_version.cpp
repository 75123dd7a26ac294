#include <algorithm>

#include <opscope/formats/onnx/ir_version.h>

namespace opscope::onnx {
namespace {

std::int64_t versionOfOpset(int opset) {
    // The first opset that was released with each version from 4 on.
    constexpr int kFirstOpsets[] = {9, 10, 11, 12, 15, 19, 21, 23, 24, 25};
    return 3 + std::count_if(std::begin(kFirstOpsets), std::end(kFirstOpsets), [&](int o) { return o <= opset; });
}

std::int64_t versionOf(ElementType type) {
    switch (type) {
    case ElementType::BFloat16:
        return 4;
    case ElementType::Float8E4M3FN:
    case ElementType::Float8E4M3FNUZ:
    case ElementType::Float8E5M2:
    case ElementType::Float8E5M2FNUZ:
        return 9;
    case ElementType::UInt4:
    case ElementType::Int4:
        return 10;
    case ElementType::Float4E2M1:
        return 11;
    case ElementType::Float8E8M0:
        return 12;
    case ElementType::UInt2:
    case ElementType::Int2:
        return 13;
    default:
        return 0;
    }
}

std::int64_t versionOf(const Type& outermost) {
    std::int64_t version = 0;
    for (const Type* type = &outermost; type != nullptr; type = type->items.empty() ? nullptr : type->items.data()) {
        version = std::max(version, type->kind == TypeKind::Optional ? 8 : versionOf(type->element));
    }
    return version;
}

}  // namespace

std::int64_t irVersionNeeded(const Graph& graph, int opset) {
    std::int64_t version = versionOfOpset(opset);
    const auto need = [&](std::int64_t least) { version = std::max(version, least); };
    for (const Value& value : graph.values) need(std::max(versionOf(value.declared), versionOf(value.weight.type())));
    for (const Node& node : graph.nodes) {
        for (const auto& [name, attribute] : node.attributes) {
            if (attribute.kind() == AttributeKind::Tensor) need(versionOf(attribute.asTensor().type()));
        }
    }
    for (const Function& function : graph.functions) {
        need(function.overload.empty() ? 8 : kFirstIrWithMetadata);
        for (const auto& [name, fallback] : function.parameters) {
            if (fallback.kind() != AttributeKind::None) need(9);
        }
    }
    return version;
}

}  // namespace opscope::onnx
