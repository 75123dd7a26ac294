#pragma once

#include <opscope/trace/trace.h>

namespace opscope::test {

/// A trace that gives every field of format version 1 a value of its own. tests/data/version-1.opscope holds it,
/// so a field that is added later needs another sample.
Trace sampleTrace();

/// Fails the test for each field in which the two differ.
void expectSameTrace(const Trace& actual, const Trace& expected);

}  // namespace opscope::test
