#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opscope::fuzz {

/// Reads `bytes` with the parser that `target` names (onnx, stablehlo, prototxt, tensors, trace or plan), then does
/// with the result what the commands would. Returns the causes of the refusals on the way. Throws std::logic_error for
/// a refusal that is no more than a library's exception, and so tells a user nothing.
std::vector<std::string> exercise(std::string_view target, std::string_view bytes);

}  // namespace opscope::fuzz
