#pragma once

#include <opscope/layout/box_text.h>
#include <opscope/layout/layout.h>

namespace opscope {

/// Gives a scene's boxes their places, and its edges their paths and labels. A frame with no text takes no room.
void arrange(Layout& scene, const BoxWriter& writer, const LayoutOptions& options, Progress* progress);

}  // namespace opscope
