#pragma once

#include <string>
#include <string_view>

#include <opscope/base/file.h>
#include <opscope/formats/onnx/onnx_import.h>

namespace opscope {

/// Whether the file starts, after any comments, as a Caffe or GxM description does.
bool looksLikePrototxt(const InputFile& file);

/// Reads a Caffe or GxM network, with a node for each layer and generated weights, none of which is computed yet.
/// `fileName` is what provenance calls the file.
ImportedGraph importPrototxt(std::string text, const std::string& fileName);
ImportedGraph importPrototxt(const InputFile& file);

}  // namespace opscope
