#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <opscope/base/text.h>
#include <opscope/load/model.h>

namespace opscope::viewer {

/// Throws if `path` is the model's file or one that holds its weights, under any name.
inline void refuseToOverwrite(const Model& model, const std::string& path) {
    std::vector<std::string> sources = model.sideFiles;
    sources.push_back(model.path);
    for (const std::string& source : sources) {
        std::error_code ignored;
        if (std::filesystem::equivalent(path, source, ignored)) {
            fail("writing " + quote(path) + " would destroy a file that this window reads", "choose another name");
        }
    }
}

}  // namespace opscope::viewer
