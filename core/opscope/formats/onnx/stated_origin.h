#pragma once

#include <optional>

#include <opscope/ir/graph.h>

/// A node's scope and call stack as metadata of Opscope's own. The form is described in docs/formats.md.
namespace opscope::onnx {

void stateOrigin(const Provenance& provenance, const Origin& origin, Annotations& annotations);

/// Moves what stateOrigin() wrote out of `annotations`. Metadata that is damaged stays there, and gives no origin.
std::optional<Origin> takeStatedOrigin(Annotations& annotations, Provenance& provenance);

}  // namespace opscope::onnx
