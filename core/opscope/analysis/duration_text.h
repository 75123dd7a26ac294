#pragma once

#include <string>

#include <fmt/core.h>

namespace opscope {

/// Three digits and a unit: "850 ns", "12.3 µs", "1.50 s".
inline std::string durationText(double ns) {
    const char* unit = "ns";
    if (ns < 999.5) return fmt::format("{:.0f} ns", ns);
    for (const char* larger : {"µs", "ms", "s"}) {
        if (ns < 999.5) break;
        ns /= 1000;
        unit = larger;
    }
    return fmt::format("{:.{}f} {}", ns, ns < 9.995 ? 2 : ns < 99.95 ? 1 : 0, unit);
}

}  // namespace opscope
