#pragma once

#include <string>

#include <opscope/report/drawing.h>

namespace opscope {

/// The drawing in Graphviz's language, with open groups as clusters. It has no positions: `dot` lays it out.
std::string toDot(const Drawing& drawing, const Palette& palette, Progress* progress = nullptr);

}  // namespace opscope
