#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <opscope/base/file.h>

#include "formats/onnx_bytes.h"

namespace opscope::test::wire {

#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define OPSCOPE_TEST_SANITIZED
#endif
#endif

/// The sanitizers reserve terabytes of address space, so under them it cannot be capped.
#if defined(OPSCOPE_TEST_SANITIZED) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

struct Ending {
    int status = 0;  ///< Minus the signal, if one ended it.
    std::string out;
    std::string err;
};

/// Runs the real program in a folder of its own, with 2 GiB of address space, 20 s of CPU time and files of 64 MiB.
class Capped : public ::testing::Test {
protected:
    /// Makes the folders on the way. Returns `name`.
    std::string put(const std::string& name, const std::string& contents) const;
    void link(const std::string& name, const std::string& target) const;

    Ending run(const Names& arguments) const;
    Ending expectFine(const Names& arguments) const;
    void expectRefusal(const Names& arguments, const std::string& part) const;

    /// By each command that opens a model, and by each that has to compute it.
    void expectRefusedOnOpening(const std::string& model, const std::string& part) const;
    void expectRefusedOnRunning(const std::string& model, const std::string& part) const;

    TemporaryFolder folder;
    Names environment;  ///< "NAME=value".
};

// Fields of a GraphProto.
Bytes typedInput(const std::string& name, const Shape& shape);  ///< Of floats.
Bytes untyped(int field, const std::string& name);              ///< Field 11 is an input, and 12 an output.
Bytes integers(const std::string& name, const Shape& shape, const std::vector<std::int64_t>& values);

/// A model of these nodes and weights, from x, which is a float of shape [1], to y.
Bytes fromXToY(const Bytes& graph, const Bytes& more = {});

}  // namespace opscope::test::wire
