#include <utility>

#include <opscope/builder/builder_debug_info.h>

namespace opscope {

BuilderDebugInfo::BuilderDebugInfo(Provenance& provenance, const DebugContext& context, std::string_view api,
                                   std::span<const std::string_view> inputs, Attributes attributes, ScopeId scope)
    : DebugInfo(provenance, context, kBuilderLayer, scope) {
    setApi(kBuilderCallCategory, api);
    edit().inputs = internAll(inputs);
    edit().attributes = std::move(attributes);
}

void BuilderDebugInfo::setOutputs(std::span<const std::string_view> outputs) {
    edit().outputs = internAll(outputs);
}

BuilderVarDebugInfo::BuilderVarDebugInfo(Provenance& provenance, const DebugContext& context, std::string_view api,
                                         std::string_view tensorId, const Type& type, ScopeId scope)
    : DebugInfo(provenance, context, kBuilderLayer, scope) {
    setApi("variable", api);
    setValue("tensor_id", std::string(tensorId));
    if (type.kind != TypeKind::Unknown) setValue("type", type);
}

}  // namespace opscope
