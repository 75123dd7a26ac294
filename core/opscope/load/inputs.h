#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <opscope/eval/interpreter.h>
#include <opscope/load/model.h>

namespace opscope {

/// Where a run's inputs come from, each as the user wrote it on the command line.
struct InputOptions {
    std::vector<std::string> files;        ///< "F.npz", "name=F.npy".
    std::vector<std::string> shapes;       ///< "x:[1,3,224,224]".
    std::vector<std::string> dims;         ///< "batch=4".
    std::vector<std::string> valueRanges;  ///< "[0,1]", "ids:[0,100]".
    std::uint64_t seed = 0;
};

struct PreparedInputs {
    Feeds feeds;                       ///< In the order of the graph's inputs.
    std::vector<ValueId> generated;    ///< Those that no file or trace gave.
    std::vector<std::string> notes;    ///< Choices made for the user, such as "batch=2, sequence=5".
    std::vector<Diagnostic> warnings;  ///< Conversions, and tensors that no input is named after.
};

/// Reads the inputs that the files give, takes others from the model's trace if no option says otherwise, and
/// generates the rest. Throws, naming the input and the flag to set, if one does not fit the graph.
PreparedInputs prepareInputs(const Model& model, const InputOptions& options);

}  // namespace opscope
