#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <opscope/base/error.h>
#include <opscope/ops/infer_context.h>
#include <opscope/ops/kernel_context.h>

/// What the ops that run a subgraph many times have in common.
namespace opscope::control {

/// Thrown by a kernel whose body never ran, and whose results' types therefore have to be inferred. That costs too
/// much to do before every call, so the interpreter does it only now, and calls the kernel once more.
class BodyTypesNeeded : public Error {
public:
    BodyTypesNeeded();
};

/// Where the values that one trip hands to the next lie among a body's inputs and outputs.
struct Carried {
    std::size_t count = 0;
    std::size_t firstInput = 0;
    std::size_t firstOutput = 0;
};

/// Infers the "body" so that its facts hold on every trip, given the first trip's arguments. It sets the node's
/// first results to the carried values' types, and returns the facts of the body's outputs.
std::vector<Fact> inferTrips(InferContext& context, std::vector<Fact> arguments, Carried carried);

/// A result to which no trip gave anything: zeros of the inferred type, with 0 for each size that is not known.
Tensor resultOfNoTrips(const KernelContext& context, std::size_t position);

}  // namespace opscope::control
