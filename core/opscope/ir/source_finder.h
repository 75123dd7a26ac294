#pragma once

#include <optional>
#include <string>
#include <vector>

#include <opscope/ir/provenance.h>

namespace opscope {

/// Finds on this machine the source files that provenance names.
///
/// A path is tried under each root, then from the model's folder upwards. Under a root, its leading folders are
/// also dropped one by one, since it may come from another machine. Only files with a source code extension are
/// found, so that a model cannot make a trace carry some other file.
struct SourceFinder {
    std::string modelFolder;
    std::vector<std::string> roots;

    std::optional<std::string> resolve(const std::string& file) const;
};

/// Source text to show for a location.
struct SourceText {
    SourceExcerpt excerpt;
    std::string path;  ///< Where it was read from; empty if it came from the model or trace.
};

/// The whole file where it can be found and still agrees with what was recorded of that line; else the recorded
/// excerpt or line. Nothing if none of these exist.
std::optional<SourceText> readSource(const SourceLocation& location, const Provenance& provenance,
                                     const SourceFinder& finder);

/// The excerpts that `provenance` has, and a few lines around each other frame whose file can be found.
std::vector<SourceExcerpt> collectExcerpts(const Provenance& provenance, const SourceFinder& finder);

}  // namespace opscope
