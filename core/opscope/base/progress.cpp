#include <opscope/base/error.h>
#include <opscope/base/progress.h>

namespace opscope {

void advance(Progress* progress, std::string_view stage, std::size_t done, std::size_t total) {
    if (progress == nullptr) return;
    if (progress->cancelled()) fail("cancelled");
    progress->update(stage, done, total);
}

}  // namespace opscope
