#pragma once

#include <string>
#include <vector>

#include <opscope/report/diff_outline.h>

// The files that `opscope diff` is given, by a person or by git.
namespace opscope::cli {

struct DiffFile {
    std::string path;
    std::string label;
    bool fromRevision = false;  ///< The files around it, if any, need not be those of its revision.
    bool link = false;          ///< It holds a symbolic link's target.
};

struct DiffFiles {
    DiffFile a;
    DiffFile b;
    bool driver = false;    ///< Git runs us as its diff driver, and stops at any exit status but 0.
    bool unmerged = false;  ///< Then there are no files, and only `a.label` is set.
};

/// `words` are A and B, or what git gives a diff driver. `gitPath` is a difftool's path in the repository, or empty.
DiffFiles parseDiffFiles(const std::vector<std::string>& words, const std::string& gitPath);

/// Opens a file and prints its warnings. /dev/null is an absent model.
DiffedModel openDiffFile(const DiffFile& file, const OpenOptions& options);

/// Puts the true reason in place of "the weights file is missing", where git gave a model without it.
void explainRevisionWeights(const DiffFiles& files, DiffReport& report);

}  // namespace opscope::cli
