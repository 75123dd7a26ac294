#pragma once

#include <string>

#include <opscope/report/drawing.h>

namespace opscope {

/// The sheet as a self-contained SVG document that looks like the viewer's canvas, with tooltips.
std::string toSvg(const Drawing& drawing, const Sheet& sheet, const Palette& palette);

}  // namespace opscope
