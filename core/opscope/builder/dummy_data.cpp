#include <opscope/builder/graph_builder.h>
#include <opscope/builder/recording.h>

namespace opscope {

DummyBatch GraphBuilder::dummyData(const DummyDataOptions& options, const DebugContext& context) {
    const Filler& filler = options.filler;
    Attributes attributes{{"shape", options.dims},
                          {"dtype", static_cast<int>(options.type)},
                          {"halo", Ints{options.padH, options.padW}},
                          {"seed", options.seed},
                          {"filler", filler.type},
                          {"value", filler.value},
                          {"min", filler.min},
                          {"max", filler.max},
                          {"mean", filler.mean},
                          {"std", filler.deviation},
                          {"sparse", filler.sparse},
                          {"variance_norm", filler.varianceNorm}};
    const std::vector<ValueId> tops = recording_->addWithResults({.api = "GraphBuilder::dummyData",
                                                                  .op = "DummyData",
                                                                  .attributes = std::move(attributes),
                                                                  .results = 2,
                                                                  .domain = "gxm"},
                                                                 context);
    const DummyDataShape shape = dummyDataShape(options.dims);
    return {tops[0], tops[1], shape.samples / shape.data[0]};
}

}  // namespace opscope
