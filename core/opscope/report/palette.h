#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace opscope {

enum class OpCategory : std::uint8_t;
enum class Verdict : std::uint8_t;

using Colour = std::uint32_t;  ///< 0xRRGGBB.

/// The colours of a drawn graph, in the viewer and in exported pictures.
struct Palette {
    explicit Palette(bool isDark);

    bool dark;
    Colour panel, canvas, card, border;
    Colour text, muted, accent, edge;
    Colour good, bad, warning, doubt, neutral;
    Colour added, removed, changed;  ///< In a diff.

    Colour colourOf(OpCategory category) const;
    Colour colourOf(std::optional<Verdict> verdict) const;  ///< No verdict means "not judged".

    /// The colour behind things that have `depth` frames around them.
    Colour ground(std::uint32_t depth) const;
};

/// Whether `name` is "dark". Throws unless it is that, "light" or empty.
bool isDarkTheme(std::string_view name);

/// `share` of `top` over `base`.
Colour blend(Colour base, Colour top, double share);

/// "#1c2230".
std::string hexOf(Colour colour);

/// One character that tells a verdict without its colour.
const char* signOf(std::optional<Verdict> verdict);

}  // namespace opscope
