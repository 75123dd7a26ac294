// The program runs as replica 0 of partition 0, and there is no other: what it sends to its group comes back as it is.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/ops/stablehlo/region_ops.h>

namespace opscope::hlo_regions {
namespace {

/// Results are as written, so that a program for several replicas still opens.
void inferCollective(InferContext& context) {
    requireCounts(context, context.inputCount(), context.inputCount());
    for (std::size_t k = 0; k < context.inputCount(); ++k) {
        const bool written = writtenType(context, k).dims.has_value();
        setResult(context, k, writtenElement(context, k, context.elementType(k)),
                  written ? std::nullopt : context.type(k).fixedShape());
    }
    if (!context.hasAttribute("computation")) return;
    const ElementType type = context.results()[0].type.element;
    inferRegion(context, "computation", std::array{type, type}, std::array{type});
}

Ints replicasIn(const Attribute& table) {
    return table.kind() == AttributeKind::Ints ? table.asInts() : table.asTensor().load().toInts();
}

/// A replica to which nothing is sent gets zeros.
bool receives(const OpContext& context) {
    if (context.definition().name == "collective_permute") {
        const Ints pairs = replicasIn(context.attribute("source_target_pairs"));
        for (std::size_t target = 1; target < pairs.size(); target += 2) {
            if (pairs[target] == 0) return true;
        }
        return false;
    }
    if (context.definition().name != "collective_broadcast") return true;
    const Ints members = replicasIn(context.attribute("replica_groups"));
    return members.empty() || std::find(members.begin(), members.end(), 0) != members.end();
}

void runCollective(KernelContext& context) {
    for (std::size_t k = 0; k < context.inputCount(); ++k) {
        const Tensor& operand = context.input(k);
        const Type& type = context.outputType(k);
        if (contradicts(Type::fixed(type.element, operand.shape()), type)) {
            fail(fmt::format("turning {} into {} takes several replicas, and only one runs", describe(operand),
                             toString(type)),
                 "lower the program for a single device");
        }
        context.setOutput(k,
                          receives(context) ? operand.converted(type.element) : Tensor(type.element, operand.shape()));
    }
}

void boundCollective(BoundContext& context) {
    if (!receives(context)) return;
    for (std::size_t k = 0; k < context.inputCount(); ++k) context.setUnroundedBound(k, context.inputBound(k));
}

}  // namespace

void registerCollectives(OpRegistry& ops) {
    for (const char* name :
         {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "collective_permute", "collective_broadcast"}) {
        addOp(ops, {.name = name,
                    .category = OpCategory::Movement,
                    .inputs = kOneOrMore,
                    .outputs = kOneOrMore,
                    .infer = inferCollective,
                    .kernel = runCollective,
                    .bound = boundCollective});
    }
    for (const char* name : {"replica_id", "partition_id"}) {
        addOp(ops, {.name = name,
                    .category = OpCategory::Constant,
                    .inputs = 0,
                    .infer = [](InferContext& context) { setResult(context, 0, ElementType::UInt32, Shape()); },
                    .kernel = [](KernelContext& context) { context.output(0).setInt(0, 0); }});
    }
}

}  // namespace opscope::hlo_regions
