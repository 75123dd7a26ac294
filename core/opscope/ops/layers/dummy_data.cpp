// GxM's DummyData as a node, for graphs that are built in code.
#include <algorithm>

#include <fmt/core.h>

#include <opscope/ops/bound_context.h>
#include <opscope/ops/kernel_context.h>
#include <opscope/ops/layers/parts.h>
#include <opscope/tensor/filler.h>

namespace opscope::layers {
namespace {

std::uint64_t seedOf(const OpContext& context) {
    return static_cast<std::uint64_t>(context.intAttribute("seed"));
}

LazyTensor dataOf(const OpContext& context) {
    const Filler filler{.type = context.stringAttribute("filler"),
                        .value = context.floatAttribute("value"),
                        .min = context.floatAttribute("min"),
                        .max = context.floatAttribute("max"),
                        .mean = context.floatAttribute("mean"),
                        .deviation = context.floatAttribute("std"),
                        .sparse = context.intAttribute("sparse"),
                        .varianceNorm = context.stringAttribute("variance_norm")};
    return generatedTensor(filler, context.elementTypeAttribute("dtype"),
                           dummyDataShape(context.intsAttribute("shape")).data, seedOf(context));
}

void inferDummyData(InferContext& context) {
    const Ints halo = context.intsAttributeOr("halo", {});
    if (std::any_of(halo.begin(), halo.end(), [](std::int64_t size) { return size < 0; }))
        fail(fmt::format("the padding is {}", toString(halo)), "use 0 or more");
    const LazyTensor data = dataOf(context);
    context.setOutput(0, data.type(), toDims(data.shape()));
    context.setOutput(1, ElementType::Int32, {data.shape()[0]});
}

void computeDummyData(KernelContext& context) {
    const LazyTensor data = dataOf(context);
    context.setOutput(0, data.load());
    context.setOutput(1, dummyLabels(data.shape()[0], ~seedOf(context)).load());
}

}  // namespace

void registerDummyData(OpRegistry& ops) {
    const Filler plain;
    ops.add({.domain = "gxm",
             .name = "DummyData",
             .category = OpCategory::Constant,
             .inputs = 0,
             .outputs = {1, 2},
             .defaults = {{"dtype", static_cast<int>(ElementType::Float32)},
                          {"seed", 0},
                          {"filler", plain.type},
                          {"value", plain.value},
                          {"min", plain.min},
                          {"max", plain.max},
                          {"mean", plain.mean},
                          {"std", plain.deviation},
                          {"sparse", plain.sparse},
                          {"variance_norm", plain.varianceNorm}},
             .infer = inferDummyData,
             .kernel = computeDummyData,
             .bound = boundExact,
             .random = true});  // Folding it would fold the whole network, and leave a backend nothing to run.
}

}  // namespace opscope::layers
