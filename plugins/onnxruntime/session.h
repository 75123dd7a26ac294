#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <onnxruntime_c_api.h>

#include <opscope/runtime/plugin_helper.h>

namespace opscope::ort {

const OrtApi& api();

/// Throws the status's message, if there is a status.
void check(OrtStatus* status);

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// What the user's options ask for.
struct Settings {
    /// Throws for an option that is not understood.
    explicit Settings(plugin::Options options);

    using Entries = std::vector<std::pair<std::string, std::string>>;

    int threads = 1;
    GraphOptimizationLevel level = ORT_ENABLE_ALL;
    std::string provider = "CPU";  ///< Without "ExecutionProvider".
    bool profile = true;
    Entries providerOptions;
    Entries config;
};

/// Loads a model. The profile's file name starts with `profilePrefix`; if that is empty there is no profile.
Owned<OrtSession> openSession(const plugin::OnnxModel& model, const Settings& settings,
                              const std::string& profilePrefix = {});

/// Takes over a string that came from ONNX Runtime's default allocator.
std::string takeString(char* text);

OrtAllocator* defaultAllocator();

}  // namespace opscope::ort
