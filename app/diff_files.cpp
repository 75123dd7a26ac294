#include "diff_files.h"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include <opscope/base/file.h>
#include <opscope/base/text.h>

#include "terminal.h"

namespace opscope::cli {
namespace {

constexpr std::string_view kNoFile = "/dev/null";

bool isGitMode(const std::string& word) {
    return word == "." || (word.size() == 6 && word.find_first_not_of("01234567") == std::string::npos);
}

DiffFile gitFile(const std::string& path, const std::string& label) {
    return {.path = path, .label = path == kNoFile ? path : label, .fromRevision = true};
}

/// From a file, its hash and its mode. A hash of zeros stands for the work tree. With any other, git may still name
/// the work tree's file, if that has the same bytes.
DiffFile driverFile(std::span<const std::string> words, const std::string& label) {
    DiffFile file = gitFile(words[0], label);
    file.fromRevision = words[1].find_first_not_of('0') != std::string::npos;
    file.link = words[2] == "120000";
    return file;
}

/// Opens a model apart from the weights files beside it.
Model openAlone(const std::string& path, const OpenOptions& options) {
    Model model = openModel(path, options);
    if (model.sideFiles.empty()) return model;
    const TemporaryFolder folder;  // The model holds its copy open.
    writeFile(folder.file("revision"), readFile(path));
    model.graph = openModel(folder.file("revision"), options).graph;
    return model;
}

bool isAboutWeightsFile(const Diagnostic& why) {
    return why.cause.find("weights file") != std::string::npos;
}

}  // namespace

DiffFiles parseDiffFiles(const std::vector<std::string>& words, const std::string& gitPath) {
    if (words.size() == 2) {
        if (gitPath.empty()) return {{words[0], words[0]}, {words[1], words[1]}};
        return {gitFile(words[0], "a/" + gitPath), gitFile(words[1], "b/" + gitPath)};
    }
    if (words.size() == 1 && std::getenv("GIT_DIFF_PATH_TOTAL") != nullptr)
        return {.a = {.label = words[0]}, .driver = true, .unmerged = true};
    // The path, then three words for each side. A rename or copy adds the new path and a description.
    if (words.size() < 7 || words.size() > 9 || !isGitMode(words[3]) || !isGitMode(words[6]))
        fail(fmt::format("diff takes two files, not {}", words.size()), "opscope diff A B");
    return {.a = driverFile(std::span(words).subspan(1), "a/" + words[0]),
            .b = driverFile(std::span(words).subspan(4), "b/" + words[words.size() > 7 ? 7 : 0]),
            .driver = true};
}

DiffedModel openDiffFile(const DiffFile& file, const OpenOptions& options) {
    DiffedModel side{.label = file.label, .absent = file.path == kNoFile, .sourcesAtHand = !file.fromRevision};
    if (side.absent) {
        side.model = {.path = file.path, .graph = std::make_shared<const Graph>()};
        return side;
    }
    const auto relabelled = [&](Diagnostic why) {
        const std::string path = printable(file.path);
        if (why.place.starts_with(path)) why.place.replace(0, path.size(), printable(file.label));
        return why;
    };
    if (file.link) {
        throw Error(
            {.cause = "the file is a symbolic link to " + quote(readFile(file.path)), .place = printable(file.label)});
    }
    try {
        side.model = file.fromRevision ? openAlone(file.path, options) : openModel(file.path, options);
    } catch (const Error& error) {
        throw Error(relabelled(error.diagnostic()));
    }
    std::vector<Diagnostic>& warnings = side.model.warnings;
    if (file.fromRevision) std::erase_if(warnings, isAboutWeightsFile);
    std::transform(warnings.begin(), warnings.end(), warnings.begin(), relabelled);
    printWarnings(warnings);
    return side;
}

void explainRevisionWeights(const DiffFiles& files, DiffReport& report) {
    const bool leftBehind = (files.a.fromRevision && !report.a.model.sideFiles.empty()) ||
                            (files.b.fromRevision && !report.b.model.sideFiles.empty());
    if (!leftBehind || std::erase_if(report.diff.unchecked, isAboutWeightsFile) == 0) return;
    report.diff.unchecked.push_back(
        {.cause = "the external weights, since git hands over only the model's own file",
         .remedy = "check the revision out with `git worktree add`, and diff the two files"});
}

}  // namespace opscope::cli
