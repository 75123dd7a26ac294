#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// Changes that keep a file's framing whole. libFuzzer's own mostly break a length or a checksum, and so reach nothing
/// behind it. Each returns its input unchanged if it finds no place to change.
namespace opscope::fuzz {

/// Changes, drops or repeats one field of a protobuf message, at any depth.
std::string mutateMessage(std::string_view message, std::uint64_t seed);

/// Does that to one record of a trace, and renews its checksum.
std::string mutateTrace(std::string_view trace, std::uint64_t seed);

/// Replaces one number in a text by one at the edge of a range.
std::string mutateNumber(std::string_view text, std::uint64_t seed);

}  // namespace opscope::fuzz
