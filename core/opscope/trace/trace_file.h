#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <opscope/ir/source_finder.h>
#include <opscope/trace/trace.h>

namespace opscope {

/// The version of the .opscope format that this library writes.
inline constexpr std::uint32_t kTraceFormatVersion = 1;

/// Whether a file that starts with these bytes is a trace.
bool looksLikeTrace(std::string_view start);

/// Opens an .opscope file. Tensors stay on disk until they are loaded.
Trace readTrace(const std::string& path);

enum class WeightStorage : std::uint8_t {
    Full,
    Hashes,  ///< Enough to tell whether two weights are equal. Small ones, which shapes depend on, are still kept.
    Shapes   ///< Not even hashes, so no large weight is read.
};

struct SaveOptions {
    WeightStorage weights = WeightStorage::Full;
    SourceFinder sources;  ///< For the excerpts.
};

/// Writes an .opscope file, whole or not at all. The same trace gives the same bytes.
void saveTrace(const Trace& trace, const std::string& path, const SaveOptions& options = {});

}  // namespace opscope
