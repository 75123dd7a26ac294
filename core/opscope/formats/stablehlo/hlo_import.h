#pragma once

#include <string>
#include <string_view>

#include <opscope/base/file.h>
#include <opscope/formats/onnx/onnx_import.h>

namespace opscope {

/// Reads StableHLO text, in pretty or generic syntax. Errors, and ops with no location, point into `fileName`.
ImportedGraph importStablehlo(std::string_view text, const std::string& fileName = "module.mlir");
ImportedGraph importStablehlo(const InputFile& file);

}  // namespace opscope
