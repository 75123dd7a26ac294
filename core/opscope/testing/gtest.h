#pragma once

#include <string>

#include <gtest/gtest.h>

#include <opscope/testing/run_node.h>

// All inline, so that only a test program links GoogleTest.
namespace opscope {

/// `EXPECT_TRUE(matchesReference(*node, "mine"))` passes only on the verdict ok, and prints the report otherwise.
inline ::testing::AssertionResult matchesReference(const NodeDef& node, const std::string& candidate = kOwnKernel,
                                                   const KernelCheckOptions& options = {}) {
    const KernelCheck check = checkKernel(node, candidate, options);
    return ::testing::AssertionResult(check.passed()) << "\n" << check.report << "\n";
}

}  // namespace opscope
