#pragma once

#include <string>
#include <vector>

#include <opscope/base/file.h>
#include <opscope/load/inputs.h>
#include <opscope/load/model.h>
#include <opscope/load/sized_types.h>
#include <opscope/runtime/run.h>
#include <opscope/trace/trace_file.h>

#include "command.h"

namespace opscope::cli {

/// MODEL, --source-root and --provenance-from.
struct ModelFlags {
    std::string path;
    std::vector<std::string> sourceRoots;
    std::string original;

    void declare(Arguments& arguments, bool required = true);

    /// Opens the model and prints its warnings.
    Model open(Progress& progress) const;
};

/// Throws if one of them is not a folder.
void checkSourceRoots(const std::vector<std::string>& roots);

/// --weights, for commands that write a trace.
struct WeightFlag {
    std::string kept = "full";

    void declare(Arguments& arguments);
    WeightStorage storage() const;
};

/// --inputs, --input-shapes and --dim, for commands that need a graph's sizes but do not run it.
struct SizeFlags {
    InputOptions inputs;

    void declare(Arguments& arguments);
    bool given() const { return !inputs.files.empty() || !inputs.shapes.empty() || !inputs.dims.empty(); }

    /// Fixes the inputs' shapes, and says what was chosen for the user.
    SizedTypes size(const Model& model, Progress& progress) const;
};

/// The model's trace, unless its run had other input shapes. Then null, with a note that `unused` are not used.
const Trace* traceOfSizes(const Model& model, const GraphTypes& types, std::string_view unused);

/// The flags that say where inputs come from, and --threads.
void declareInputFlags(Arguments& arguments, InputOptions& inputs, std::uint64_t& seed, std::string& savedInputs,
                       int& threads);

/// Says what was chosen for the user, and writes the inputs to `savedInputs` unless that is empty.
void announceInputs(const Model& model, const PreparedInputs& prepared, std::uint64_t seed,
                    const std::string& savedInputs);

/// The flags of the commands that run a graph, and the steps that those commands share.
class RunFlags {
public:
    void declare(Arguments& arguments);

    /// Refuses a model that cannot run, then reads or generates its inputs, and saves them if asked to.
    Feeds prepare(const Model& model) const;

    /// The files that these flags have the command read, and write.
    std::vector<std::string> filesRead(const Model& model) const;
    std::vector<std::string> filesWritten() const { return {savedInputs_, tracePath_}; }

    /// Says what was chosen for the user, and writes --save-inputs.
    void announce(const Model& model, const PreparedInputs& prepared) const;

    InputOptions inputs() const;

    /// Whether a flag says how to generate inputs.
    bool generatesOnPurpose() const;

    RunOptions options(const std::string& defaultBackend, Progress& progress) const;

    /// Runs in a worker. The first run grows in a partial trace beside --trace; any other, in a nameless file.
    Trace run(const Model& model, const Feeds& feeds, const RunOptions& options);

    /// Writes --trace, if it was given, and then removes the partial trace.
    void saveTraceIfAsked(const Trace& trace, const Model& model) const;

    const std::string& backend() const { return backend_; }
    double timeout() const { return timeout_; }
    const std::string& tracePath() const { return tracePath_; }

private:
    static constexpr std::uint64_t kNoSeed = UINT64_MAX;

    InputOptions inputs_;
    std::uint64_t seed_ = kNoSeed;
    std::string savedInputs_;
    std::string backend_;
    std::vector<std::string> backendOptions_;
    std::string tracePath_;
    std::string partialPath_;
    WeightFlag weights_;
    int threads_ = 0;
    double timeout_ = 0;
};

/// The model's own files, and those that arguments of the form FILE or NAME=FILE may name.
std::vector<std::string> filesOf(const Model& model, const std::vector<std::string>& arguments = {});

/// Call it before the work. Throws if an output would destroy an input or another output, or is bound to fail.
void checkOutputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

}  // namespace opscope::cli
