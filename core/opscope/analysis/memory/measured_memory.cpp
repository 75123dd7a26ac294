#include <algorithm>

#include <opscope/analysis/memory/measured_memory.h>
#include <opscope/runtime/backends.h>

namespace opscope {
namespace {

/// A file may hold any numbers, so a total stops at either end of its range.
std::uint64_t changed(std::uint64_t total, std::int64_t change) {
    const auto bits = static_cast<std::uint64_t>(change);
    return change >= 0 ? total + std::min(bits, UINT64_MAX - total) : total - std::min(0 - bits, total);
}

std::uint64_t workingBytes(const BytesByKind& bytes) {
    std::uint64_t sum = 0;
    for (const AllocationKind kind : {AllocationKind::Value, AllocationKind::Reorder, AllocationKind::Scratch})
        sum += std::min(bytes[static_cast<std::size_t>(kind)], UINT64_MAX - sum);
    return sum;
}

}  // namespace

MeasuredMemory measureMemory(const Trace& trace) {
    MeasuredMemory result;
    result.samples.reserve(trace.allocations.size());
    BytesByKind bytes{};
    bool backendReported = false;
    for (const AllocationEvent& event : trace.allocations) {
        const auto kind = static_cast<std::size_t>(event.kind);
        bytes[kind] = changed(bytes[kind], event.bytes);
        result.samples.push_back({event.timeNs, bytes});
        result.peaks[kind] = std::max(result.peaks[kind], bytes[kind]);
        result.peakBytes = std::max(result.peakBytes, workingBytes(bytes));
        backendReported = backendReported || event.byBackend;
    }
    result.partial =
        !backendReported && std::any_of(trace.kernels.begin(), trace.kernels.end(),
                                        [](const KernelEvent& kernel) { return kernel.backend != kReferenceBackend; });
    return result;
}

}  // namespace opscope
