#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include <opscope/base/file.h>
#include <opscope/tensor/lazy_tensor.h>

namespace opscope {

bool looksLikeSafetensors(std::string_view start);

/// The tensors in the order of their data, which stays on disk until it is loaded.
std::vector<NamedTensor> readSafetensors(const std::shared_ptr<const InputFile>& file);

}  // namespace opscope
