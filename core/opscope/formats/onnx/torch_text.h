#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <opscope/ir/source_location.h>

/// The forms of text in which exporters describe a node. Stacks here are outermost frame first.
namespace opscope::onnx {

/// A Python traceback, or TorchScript's excerpt with its "<--- HERE" mark. Empty for other text.
std::vector<SourceLocation> parseTraceback(std::string_view text);
std::string formatTraceback(std::span<const SourceLocation> stack);

/// The tracer's lines of "file(line): function", innermost first. Empty for other text.
std::vector<SourceLocation> parseTracerStack(std::string_view text);
std::string formatTracerStack(std::span<const SourceLocation> stack);

/// A Python list of strings, such as "['', 'layer1']". Empty for other text.
std::vector<std::string> parseStringList(std::string_view text);
std::string formatStringList(std::span<const std::string> items);

/// The modules that a node's name lists: layer1, 0 and conv1 for "/layer1/layer1.0/conv1/Conv".
std::vector<std::string_view> modulesInNodeName(std::string_view name);

/// The modules that a parameter's name lists: layer1, 0 and conv1 for "layer1.0.conv1.weight".
std::vector<std::string_view> modulesInWeightName(std::string_view name);

}  // namespace opscope::onnx
