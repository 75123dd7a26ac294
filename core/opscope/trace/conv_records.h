#pragma once

#include <optional>
#include <span>
#include <vector>

#include <opscope/conv/steps.h>
#include <opscope/trace/trace.h>

// A backend that runs a convolution by a plan names its kernel "convolution ... plan=JSON", and the kernel's steps
// as ConvStep::name() does.
namespace opscope {

/// The JSON of the plan that the kernel ran, or nothing if it is no such kernel.
std::optional<std::string_view> planTextOf(const KernelEvent& kernel);

/// For each of the plan's steps, the kernel's step that ran it, or null. The kernel may have others in between.
std::vector<const KernelStep*> matchSteps(std::span<const conv::ConvStep> steps, const KernelEvent& kernel);

/// Adds a record of layer "conv", with the parameters and shapes after the step. `parent` may be 0.
DebugId addStepRecord(Provenance& provenance, const conv::ConvStep& step, DebugId parent);

/// Adds a record for each step of each convolution kernel. `records` has the kernels' own, or 0 for one to leave out.
void addKernelStepRecords(Provenance& provenance, const Trace& trace, std::span<const DebugId> records);

}  // namespace opscope
