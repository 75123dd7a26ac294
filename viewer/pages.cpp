#include <algorithm>
#include <string>
#include <vector>

#include <opscope/base/error.h>
#include <opscope/base/spelling.h>
#include <opscope/base/text.h>

#include "compare/compare_page.h"
#include "conv/conv_page.h"
#include "diff/diff_page.h"
#include "graph/graph_page.h"
#include "memory/memory_page.h"
#include "shell/page.h"
#include "tensor/tensor_page.h"
#include "timeline/timeline_page.h"

namespace opscope::viewer {
namespace {

template <class Kind>
Page* create(Workspace& workspace, QWidget* parent) {
    return new Kind(workspace, parent);
}

constexpr PageKind kPages[] = {{"graph", "Graph", create<GraphPage>},
                               {"tensor", "Tensor", create<TensorPage>},
                               {"compare", "Compare", create<ComparePage>},
                               {"memory", "Memory", create<MemoryPage>},
                               {"timeline", "Timeline", create<TimelinePage>},
                               {"conv", "Conv", create<ConvPage>},
                               {"diff", "Diff", create<DiffPage>}};

}  // namespace

std::span<const PageKind> pageKinds() {
    return kPages;
}

int findPage(std::string_view name) {
    std::vector<std::string> names;
    for (const PageKind& kind : kPages) {
        if (kind.name == name) return static_cast<int>(names.size());
        names.emplace_back(kind.name);
    }
    fail("this viewer has no page " + quote(name),
         suggestSpelling(name, names, "use one of its pages: " + listOf(names, names.size())));
}

}  // namespace opscope::viewer
