// Records a small StableHLO program. Each builder call remembers its line,
// which becomes the op's location in the saved text.
#include <cstdio>

#include <opscope/builder/hlo_builder.h>

using opscope::ValueId;
using namespace opscope::hlo;
using enum PrimitiveType;

namespace {

/// A padded convolution of stride 2 and a ReLU, then the sum over the image.
ValueId features(HloBuilder& b, ValueId image, ValueId kernel) {
    const OpenScope scope = b.scope("features");
    ValueId x = b.convolution(image, kernel, {.window = {.strides = {2, 2}, .padding = {1, 1, 1, 1}}}, "conv");
    const ValueId zero = b.scalar(F32, 0);
    x = b.maximum(x, b.broadcastInDim(zero, b.type(x).shape()), "relu");
    return b.reduce(x, zero, {1, 2}, [&](ValueId sum, ValueId next) { return b.add(sum, next); }, "pool");
}

/// Scores four classes, and adds those of classes 3 and 0 to that of class 1.
ValueId scores(HloBuilder& b, ValueId x) {
    const OpenScope scope = b.scope("scores");
    const ValueId weights = b.constant({{F32, {3, 4}}, {1, 0, -1, 0.5, 0, 2, 1, -0.5, -1, 1, 0, 0.25}}, "weights");
    x = b.dotGeneral(x, weights, {.lhsContractingDimensions = {1}, .rhsContractingDimensions = {0}}, "logits");

    const ValueId from = b.constant({{S32, {2, 1}}, {3, 0}});
    const GatherDimensionNumbers columns{
        .offsetDims = {0}, .collapsedSliceDims = {1}, .startIndexMap = {1}, .indexVectorDim = 1};
    const ValueId picked = b.gather(x, from, columns, {2, 1}, "pick");

    const ValueId to = b.constant({{S32, {2, 1}}, {1, 1}});
    const ScatterDimensionNumbers into{
        .updateWindowDims = {0}, .insertedWindowDims = {1}, .scatterDimsToOperandDims = {1}, .indexVectorDim = 1};
    return b.scatter(x, to, picked, into, [&](ValueId old, ValueId update) { return b.add(old, update); }, "merge");
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs("usage: opscope-example-hlo OUT.mlir\n", stderr);
        return 2;
    }
    try {
        HloBuilder b;
        const ValueId image = b.parameter({F32, {2, 8, 8, 2}});
        const ValueId kernel = b.parameter({F32, {3, 3, 2, 3}});
        b.output(scores(b, features(b, image, kernel)));
        b.save(argv[1]);
    } catch (const opscope::Error& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
