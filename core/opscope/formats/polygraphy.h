#pragma once

#include <string_view>
#include <vector>

#include <opscope/base/file.h>
#include <opscope/tensor/lazy_tensor.h>

namespace opscope {

bool looksLikeJson(std::string_view start);

/// Reads what Polygraphy's --save-inputs or --save-outputs wrote: the first iteration of the first runner.
/// Adds a warning if the file holds others.
std::vector<NamedTensor> readPolygraphyJson(const InputFile& file, std::vector<Diagnostic>& warnings);

}  // namespace opscope
