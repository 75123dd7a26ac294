#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <opscope/testing/cpu_kernel.h>
#include <opscope/trace/trace.h>

namespace opscope {

struct NodeRun {
    std::uint32_t status = KERNEL_STATUS_OK;
    std::string message;  ///< Why it failed, or that it fell back.
    std::string ranOn;
    bool fellBack = false;  ///< The backend did not take the node, so the reference ran it.
};

/// Runs the node in this process. The outputs are written only if the status is OK. Bad input does not throw.
/// `backend` names a kernel registered for the op, a backend, or a plugin's path.
/// Empty means the op's own kernel, or else the reference.
NodeRun runNodeDef(const NodeDef& node, const std::string& backend = {});

struct KernelCheckOptions {
    std::string trace;  ///< Where to save an .opscope file of the run, whatever its verdict.
    Precision precision = Precision::Float32;

    /// With either, |actual - expected| <= absolute + relative |expected| replaces the rounding bound.
    std::optional<double> absolute;
    std::optional<double> relative;
};

struct KernelCheck {
    Verdict verdict = Verdict::Unchecked;  ///< Also if it did not run.
    std::uint32_t status = KERNEL_STATUS_OK;
    std::string report;                 ///< The verdict on the first line, then the evidence.
    std::vector<Judgement> judgements;  ///< One for each output that was judged.

    bool passed() const { return verdict == Verdict::Ok; }
};

/// Judges a registered kernel or a backend against the reference, by the rounding bound. The outputs are written
/// only if it passes. A registered kernel runs twice, on outputs filled differently, to show what it leaves unwritten.
KernelCheck checkKernel(const NodeDef& node, const std::string& candidate = kOwnKernel,
                        const KernelCheckOptions& options = {});

}  // namespace opscope
