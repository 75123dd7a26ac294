#include <fmt/core.h>

#include <opscope/base/text.h>
#include <opscope/trace/trip_budget.h>

namespace opscope {

std::optional<Diagnostic> unrecordedTrips(const Trace& trace) {
    TripBudget budget;
    for (const KernelEvent& kernel : trace.kernels) {
        if (kernel.pass == 0 && isLaterTrip(kernel.instance)) ++budget.nodes;
    }
    for (const ObservedValue& value : trace.values) {
        if (value.data && isLaterTrip(value.instance))
            budget.bytes += elementCount(value.shape) * byteWidth(value.type);
    }
    if (!budget.spent()) return std::nullopt;
    return Diagnostic{.cause = fmt::format("loops were recorded up to the limit of {}; later trips ran unrecorded",
                                           budget.bytes >= limits::kRecordedTripBytes
                                               ? formatBytes(limits::kRecordedTripBytes) + " of values"
                                               : countOf(limits::kRecordedTripNodes, "node")),
                      .remedy = "to see every trip, use fewer of them"};
}

}  // namespace opscope
