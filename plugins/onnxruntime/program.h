#pragma once

#include <memory>

#include "session.h"

namespace opscope::ort {

/// In bytes, or 0 for a type that cannot pass between the host and ONNX Runtime as it is.
std::size_t elementSize(std::int32_t type);

std::unique_ptr<plugin::Program> compileUnit(const plugin::Unit& unit, const Settings& settings);

}  // namespace opscope::ort
