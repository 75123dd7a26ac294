// Judges a backend on a model, from a program of your own. It exits with 1 if a node is wrong.
#include <cstdio>

#include <opscope/analysis/compare/compare.h>
#include <opscope/base/error.h>
#include <opscope/ir/describe.h>
#include <opscope/load/inputs.h>
#include <opscope/load/model.h>

using namespace opscope;

int main(int argc, char** argv) {
    if (argc != 3) {
        std::fputs("usage: opscope-example-compare MODEL BACKEND\n", stderr);
        return 2;
    }
    try {
        const Model model = openModel(argv[1]);
        const Feeds feeds = prepareInputs(model, {}).feeds;
        const Comparison summary = summariseComparison(compareBackend(model.graph, feeds, {.backend = argv[2]}).trace);
        if (summary.culprit) {
            std::printf("wrong: %s\n", describeNode(*model.graph, summary.culprit).c_str());
            return 1;
        }
        std::printf("no fault in %zu values; %zu unchecked\n", summary.checkedValues(), summary.unchecked);
        return summary.checkedValues() > 0 ? 0 : 2;
    } catch (const Error& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
