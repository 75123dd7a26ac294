#pragma once

#include "shell/selection.h"

namespace opscope::viewer {

struct Document;

/// What `selection`, made in `before`, is in another version of the model. It goes by name, since an edit moves ids.
/// Empty if the thing is gone, or cannot be told from its namesakes.
Selection carrySelection(const Selection& selection, const Document& before, const Document& after);

}  // namespace opscope::viewer
