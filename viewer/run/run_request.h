#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <opscope/load/model.h>
#include <opscope/runtime/backends.h>
#include <opscope/runtime/run.h>

namespace opscope::viewer {

struct Document;

enum class InputSource : std::uint8_t {
    Generated,
    File,
    Trace  ///< Those of the run that the window shows.
};

/// What the run dialog asks for.
struct RunRequest {
    bool compare = false;
    std::string backend = kReferenceBackend;  ///< A name, or a plugin's path.
    std::string backendOptions;               ///< "key=value", separated by spaces.
    Record record = Record::Materialised;
    InputSource source = InputSource::Generated;
    std::string inputsFile;
    std::uint64_t seed = 0;
    std::map<std::string, std::string> dims;    ///< Sizes as typed, by the dimension's name.
    std::map<std::string, std::string> shapes;  ///< "1, 3, 224, 224", by the input's name.
};

struct RunResult {
    std::shared_ptr<const Document> document;  ///< Its trace owns the temporary files that hold the values.
    std::string account;                       ///< What ran, and what was chosen on the user's behalf.
};

// These start `opscope` from `programFolder`, so that no plugin is ever loaded into the viewer. Call them from a job.

std::vector<BackendStatus> askForBackends(const std::string& programFolder, Progress& progress);

/// A crash, or a failure at a node, is the document's finding. Any other failure is thrown.
RunResult performRun(Model model, const RunRequest& request, const std::string& programFolder, Progress& progress);

}  // namespace opscope::viewer
