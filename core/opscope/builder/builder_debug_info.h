#pragma once

#include <span>
#include <string_view>

#include <opscope/ir/debug_info.h>

namespace opscope {

inline constexpr std::string_view kBuilderLayer = "builder";
inline constexpr std::string_view kBuilderCallCategory = "api";

/// The record of a builder call that makes an op.
class BuilderDebugInfo : public DebugInfo {
public:
    /// `inputs` are the operands' names, empty for an omitted one.
    BuilderDebugInfo(Provenance& provenance, const DebugContext& context, std::string_view api,
                     std::span<const std::string_view> inputs, Attributes attributes, ScopeId scope = 0);

    /// Called once the op exists, so the record of a call that throws has no outputs.
    void setOutputs(std::span<const std::string_view> outputs);
};

/// The record of a builder call that makes an input or a weight, or marks an output.
/// Its values are "tensor_id" and, if anything is known of it, "type", which holds the shape.
class BuilderVarDebugInfo : public DebugInfo {
public:
    BuilderVarDebugInfo(Provenance& provenance, const DebugContext& context, std::string_view api,
                        std::string_view tensorId, const Type& type = {}, ScopeId scope = 0);
};

}  // namespace opscope
