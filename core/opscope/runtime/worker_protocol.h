// The caller writes a trace that holds the graph, and a request; the worker opens the model itself and appends its run
// to the trace. The backend is named in the request, which only the caller writes: no model or trace can choose one.
// These files are passed as open descriptors, so they need no names that a kill could leave behind.
#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

#include <opscope/load/model.h>
#include <opscope/runtime/run.h>

namespace opscope::worker_protocol {

/// In the worker, the pipe on which it sends ProgressMessages.
inline constexpr int kProgressDescriptor = 3;

struct ProgressMessage {
    char stage[32];
    std::size_t done;
    std::size_t total;
    int writeError = 0;
};

/// `inputs` and `trace` are paths.
std::string encodeRequest(const Model& model, const RunOptions& options, const std::string& inputs,
                          const std::string& trace);
RunOptions decodeOptions(const nlohmann::json& request);

void saveInputs(const Feeds& feeds, const std::string& path);
Feeds loadInputs(const std::string& path);

void writeCbor(const std::string& path, const nlohmann::json& message);

}  // namespace opscope::worker_protocol
