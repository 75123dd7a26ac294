#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <opscope/formats/stablehlo/mlir_scanner.h>
#include <opscope/ir/source_location.h>

namespace opscope::mlir_text {

/// Zero is no location.
using LocationId = std::size_t;

/// What a location says, with its aliases followed.
struct Whereabouts {
    std::string name;                    ///< Such as "jit(f)/stem/add".
    std::vector<SourceLocation> frames;  ///< Outermost first.
};

/// A file's locations. They are resolved after it is read, since an alias may be defined after its use.
class Locations {
public:
    explicit Locations(Scanner& in) : in_(in), entries_(1) {}

    /// Reads `loc(...)`, if that is next.
    LocationId read();
    void defineAlias(std::string_view name);

    /// An alias that is never defined, as in a module pasted without its last lines, says nothing.
    Whereabouts resolve(LocationId id) const;

private:
    enum class Kind : std::uint8_t { Unknown, Alias, File, Name, CallSite, Fused };
    struct Entry {
        Kind kind = Kind::Unknown;
        std::string text;
        std::uint32_t line = 0;
        std::vector<LocationId> children;
        std::size_t offset = 0;
    };

    LocationId readInner();
    void readFileOrName(Entry& entry);
    const Entry& follow(LocationId id) const;

    Scanner& in_;
    std::vector<Entry> entries_;
    std::unordered_map<std::string_view, LocationId> aliases_;
};

/// The parts of a name between the slashes that no bracket encloses.
std::vector<std::string_view> segmentsOf(std::string_view name);

}  // namespace opscope::mlir_text
