#pragma once

#include <memory>
#include <string>
#include <vector>

#include <opscope/base/error.h>
#include <opscope/ir/graph.h>
#include <opscope/ir/source_finder.h>
#include <opscope/trace/trace.h>

namespace opscope {

class Progress;

/// An opened file.
struct Model {
    std::string path;
    std::shared_ptr<const Graph> graph;
    std::shared_ptr<const Trace> trace;  ///< Null unless the file is a trace.
    SourceFinder sources;
    std::vector<Diagnostic> warnings;
    std::vector<std::string> sideFiles;  ///< The paths of the files that hold its external weights.
};

struct OpenOptions {
    std::vector<std::string> sourceRoots;
    Progress* progress = nullptr;
};

/// Opens a model or trace, told apart by content. It needs no weights and no kernels.
Model openModel(const std::string& path, const OpenOptions& options = {});

}  // namespace opscope
