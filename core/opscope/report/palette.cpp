#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <opscope/base/spelling.h>
#include <opscope/base/text.h>
#include <opscope/ops/op.h>
#include <opscope/report/palette.h>
#include <opscope/trace/trace.h>

namespace opscope {

Palette::Palette(bool isDark)
    : dark(isDark),
      panel(dark ? 0x1b1e25 : 0xffffff),
      canvas(dark ? 0x121419 : 0xf5f6f9),
      card(dark ? 0x232730 : 0xffffff),
      border(dark ? 0x323844 : 0xdde1e8),
      text(dark ? 0xe4e7ee : 0x1c2230),
      muted(dark ? 0x98a1b3 : 0x646d80),
      accent(dark ? 0x7ba2ff : 0x2d5be3),
      edge(dark ? 0x6b7588 : 0x8d96a8),
      good(dark ? 0x43c58a : 0x178a55),
      bad(dark ? 0xff6470 : 0xd62c3b),
      warning(dark ? 0xf0b040 : 0xb86e00),
      doubt(dark ? 0xb394ff : 0x7d52d9),
      neutral(dark ? 0x7a8497 : 0x8a93a5),
      added(good),
      removed(bad),
      changed(warning) {}

Colour Palette::colourOf(OpCategory category) const {
    switch (category) {
    case OpCategory::Convolution:
        return dark ? 0x5f9bff : 0x2f6fe0;
    case OpCategory::MatrixProduct:
        return dark ? 0x9a8cff : 0x6450dc;
    case OpCategory::Attention:
    case OpCategory::Recurrent:
        return dark ? 0xcf86ee : 0xa03fc4;
    case OpCategory::Pooling:
    case OpCategory::Reduction:
        return dark ? 0x3fc1d9 : 0x0b8ba3;
    case OpCategory::Normalisation:
        return dark ? 0x4cc792 : 0x1d9160;
    case OpCategory::Activation:
        return dark ? 0xf79552 : 0xd9661f;
    case OpCategory::Elementwise:
        return dark ? 0xdcbb45 : 0xb08a00;
    case OpCategory::Quantisation:
    case OpCategory::ControlFlow:
        return dark ? 0xf07ab3 : 0xc93f83;
    case OpCategory::Movement:
        return dark ? 0xbba088 : 0x8c6f56;
    case OpCategory::Shape:
    case OpCategory::Constant:
    case OpCategory::Other:
        break;
    }
    return neutral;
}

Colour Palette::colourOf(std::optional<Verdict> verdict) const {
    if (!verdict) return neutral;
    const Colour byVerdict[] = {good, doubt, warning, bad};
    return byVerdict[static_cast<std::size_t>(*verdict)];
}

Colour Palette::ground(std::uint32_t depth) const {
    return blend(canvas, dark ? muted : edge, (dark ? 0.035 : 0.05) * std::min(depth, 4U));
}

bool isDarkTheme(std::string_view name) {
    if (!name.empty() && name != "light" && name != "dark")
        fail("there is no theme " + quote(name), suggestSpelling(name, {"light", "dark"}, "use light or dark"));
    return name == "dark";
}

Colour blend(Colour base, Colour top, double share) {
    Colour mixed = 0;
    for (const int shift : {0, 8, 16}) {
        const double channel = ((base >> shift) & 0xFFU) * (1 - share) + ((top >> shift) & 0xFFU) * share;
        mixed |= static_cast<Colour>(std::lround(channel)) << shift;
    }
    return mixed;
}

std::string hexOf(Colour colour) {
    return fmt::format("#{:06x}", colour);
}

const char* signOf(std::optional<Verdict> verdict) {
    constexpr const char* kSigns[] = {"✓", "?", "↓", "!"};
    return verdict ? kSigns[static_cast<std::size_t>(*verdict)] : "–";
}

}  // namespace opscope
