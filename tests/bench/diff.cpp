// opscope-bench-diff MODEL: prints the nodes, the CPU seconds to load the model and an edited scramble of it, those
// to diff them, and the sizes of the edits and of the diff.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <limits>

#include <fmt/core.h>

#include <opscope/base/file.h>
#include <opscope/formats/onnx/onnx_export.h>
#include <opscope/load/model.h>

#include "../diff/edits.h"

namespace opscope {
namespace {

constexpr int kRuns = 3;
constexpr std::size_t kEdits = 8;

double cpuSeconds() {
    return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

/// Returns the size of the edits.
std::size_t saveEdited(const std::string& from, const std::string& to) {
    const Model model = openModel(from);
    Random random(1);
    const test::EditedGraph edited = test::editAndScramble(*model.graph, inferTypes(*model.graph), kEdits, random);
    saveOnnx(edited.graph, to);
    return edited.size;
}

void measure(const std::string& path) {
    const TemporaryFolder folder;
    const std::size_t planted = saveEdited(path, folder.file("edited.onnx"));
    double loading = std::numeric_limits<double>::infinity();
    double diffing = loading;
    std::size_t nodes = 0;
    std::size_t reported = 0;
    for (int run = 0; run < kRuns; ++run) {
        const double start = cpuSeconds();
        const Model a = openModel(path);
        const Model b = openModel(folder.file("edited.onnx"));
        const double loaded = cpuSeconds();
        reported = test::sizeOf(diffGraphs(*a.graph, *b.graph));
        diffing = std::min(diffing, cpuSeconds() - loaded);
        loading = std::min(loading, loaded - start);
        nodes = a.graph->nodes.size();
    }
    fmt::print("{} {} {} {} {}\n", nodes, loading, diffing, planted, reported);
}

}  // namespace
}  // namespace opscope

int main(int argc, char** argv) {
    try {
        if (argc != 2) opscope::fail("usage: opscope-bench-diff MODEL");
        opscope::measure(argv[1]);
        return 0;
    } catch (...) {
        std::fputs(toString(opscope::currentDiagnostic()).c_str(), stderr);
        return 2;
    }
}
