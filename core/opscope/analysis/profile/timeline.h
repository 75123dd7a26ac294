#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <opscope/trace/trace.h>

namespace opscope {

enum class SliceKind : std::uint8_t { Scope, Node, Kernel, Step };

/// A stretch of time. It lies wholly inside its parent, and overlaps no other slice of its depth.
struct TimeSlice {
    static constexpr std::size_t kNone = SIZE_MAX;

    SliceKind kind = SliceKind::Kernel;
    std::string name;  ///< It may hold any bytes.
    std::int64_t startNs = 0;
    std::int64_t durationNs = 0;
    std::size_t depth = 0;
    std::size_t parent = kNone;
    std::size_t kernel = kNone;  ///< An index into Trace::kernels, unless it is a scope.
    ScopeId scope = 0;
    NodeId node;  ///< The kernel's leading node, if it has any.
};

/// One pass as nested slices: scopes, in them nodes, in those their kernels or bodies, and in a kernel its steps.
/// They are sorted by start, with each parent before its children.
std::vector<TimeSlice> timelineOf(const Trace& trace, std::uint32_t pass);

/// The pass to show first: the timed one of median length, or 0 if none was timed.
std::uint32_t typicalPass(const Trace& trace);

}  // namespace opscope
