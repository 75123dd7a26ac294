#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace opscope {

/// XXH3, 64 bits: the same on every machine, so it may be stored in files.
std::uint64_t hashBytes(std::span<const std::byte> bytes, std::uint64_t seed = 0);
std::uint64_t hashText(std::string_view text, std::uint64_t seed = 0);
std::uint64_t hashCombine(std::uint64_t seed, std::uint64_t value);

}  // namespace opscope
