#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include <opscope/base/error.h>
#include <opscope/base/file.h>
#include <opscope/ir/graph.h>

namespace opscope {

class Progress;

/// Whether a file that starts with these bytes could be an ONNX model. The format has no signature.
bool looksLikeOnnx(std::string_view start);

struct ImportedGraph {
    Graph graph;  ///< Sealed, and with provenance.
    std::vector<Diagnostic> warnings;
    std::vector<std::string> sideFiles;  ///< The paths of the files that hold its external weights.
};

/// Reads an ONNX model. Large tensors stay in their files until they are loaded, and keep `file` open.
ImportedGraph importOnnx(const std::shared_ptr<const InputFile>& file, Progress* progress = nullptr);

}  // namespace opscope
