#include "session.h"

#include <cctype>
#include <charconv>
#include <stdexcept>

namespace opscope::ort {
namespace {

constexpr int kMostThreads = 1024;
constexpr std::string_view kProviderSuffix = "ExecutionProvider";
constexpr std::string_view kProviderPrefix = "provider.";

std::string lowered(std::string text) {
    for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return text;
}

[[noreturn]] void reject(const std::string& key, const std::string& value, const std::string& allowed) {
    throw std::invalid_argument(key + " must be " + allowed + ", not '" + value + "'");
}

int parseThreads(const std::string& text) {
    int threads = 0;
    const char* last = text.data() + text.size();
    if (std::from_chars(text.data(), last, threads).ptr != last || threads < 1 || threads > kMostThreads)
        reject("threads", text, "a number from 1 to " + std::to_string(kMostThreads));
    return threads;
}

GraphOptimizationLevel parseLevel(const std::string& text) {
    std::string name = lowered(text);
    for (const std::string_view prefix : {"ort_", "enable_"}) {
        if (name.starts_with(prefix)) name.erase(0, prefix.size());
    }
    if (name == "none" || name == "disable_all" || name == "disable" || name == "0") return ORT_DISABLE_ALL;
    if (name == "basic" || name == "1") return ORT_ENABLE_BASIC;
    if (name == "extended" || name == "2") return ORT_ENABLE_EXTENDED;
#if ORT_API_VERSION >= 23
    if (name == "layout" || name == "3") return ORT_ENABLE_LAYOUT;
#endif
    if (name == "all" || name == "99") return ORT_ENABLE_ALL;
    reject("optimisation", text, "none, basic, extended or all");
}

std::string parseProvider(const std::string& text) {
    char** names = nullptr;
    int count = 0;
    check(api().GetAvailableProviders(&names, &count));
    const std::vector<std::string> available(names, names + count);
    check(api().ReleaseAvailableProviders(names, count));
    std::string list;
    for (const std::string& full : available) {
        std::string brief = full.substr(0, full.rfind(kProviderSuffix));
        if (lowered(text) == lowered(full) || lowered(text) == lowered(brief)) return brief;
        list += (list.empty() ? "" : ", ") + lowered(brief);
    }
    reject("provider", text, "one that this build of ONNX Runtime has (" + list + ")");
}

OrtEnv* environment() {
    // Never released: its destructor would race those of ONNX Runtime's own statics.
    static OrtEnv* const shared = [] {
        OrtEnv* made = nullptr;
        // Errors come back as statuses, and a probe's are no news.
        check(api().CreateEnv(ORT_LOGGING_LEVEL_FATAL, "opscope", &made));
        check(api().DisableTelemetryEvents(made));
        return made;
    }();
    return shared;
}

void appendProvider(OrtSessionOptions* options, const Settings& settings) {
    std::vector<const char*> keys;
    std::vector<const char*> values;
    for (const auto& [key, value] : settings.providerOptions) {
        keys.push_back(key.c_str());
        values.push_back(value.c_str());
    }
    // The older providers each have functions of their own.
    const auto appendWith = [&]<class T>(OrtStatus* (*create)(T**), auto update, auto append, auto release) {
        T* raw = nullptr;
        check(create(&raw));
        const Owned<T> owned(raw, release);
        check(update(raw, keys.data(), values.data(), keys.size()));
        check(append(options, raw));
    };
    const OrtApi& ort = api();
    if (settings.provider == "CUDA") {
        appendWith(ort.CreateCUDAProviderOptions, ort.UpdateCUDAProviderOptions,
                   ort.SessionOptionsAppendExecutionProvider_CUDA_V2, ort.ReleaseCUDAProviderOptions);
    } else if (settings.provider == "Tensorrt") {
        appendWith(ort.CreateTensorRTProviderOptions, ort.UpdateTensorRTProviderOptions,
                   ort.SessionOptionsAppendExecutionProvider_TensorRT_V2, ort.ReleaseTensorRTProviderOptions);
    } else if (settings.provider == "Dnnl") {
        appendWith(ort.CreateDnnlProviderOptions, ort.UpdateDnnlProviderOptions,
                   ort.SessionOptionsAppendExecutionProvider_Dnnl, ort.ReleaseDnnlProviderOptions);
    } else if (settings.provider != "CPU") {
        const std::string name = settings.provider + std::string(kProviderSuffix);
        check(
            ort.SessionOptionsAppendExecutionProvider(options, name.c_str(), keys.data(), values.data(), keys.size()));
    }
}

}  // namespace

const OrtApi& api() {
    static const OrtApi* const table = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    if (table == nullptr)
        throw std::runtime_error("the library is older than the headers that the plugin was built with");
    return *table;
}

void check(OrtStatus* status) {
    if (status == nullptr) return;
    const Owned<OrtStatus> owned(status, api().ReleaseStatus);
    std::string message = api().GetErrorMessage(status);
    std::replace(message.begin(), message.end(), '\n', ' ');
    message.erase(message.find_last_not_of(' ') + 1);
    throw std::runtime_error(message);
}

OrtAllocator* defaultAllocator() {
    OrtAllocator* allocator = nullptr;
    check(api().GetAllocatorWithDefaultOptions(&allocator));
    return allocator;
}

std::string takeString(char* text) {
    std::string copy = text;
    check(api().AllocatorFree(defaultAllocator(), text));
    return copy;
}

Settings::Settings(plugin::Options options) {
    for (const OpscopeOption& option : options) {
        const std::string key = option.key;
        const std::string value = option.value;
        if (key == "threads") {
            threads = parseThreads(value);
        } else if (key == "optimisation" || key == "optimization") {
            level = parseLevel(value);
        } else if (key == "provider") {
            provider = parseProvider(value);
        } else if (key == "profile") {
            if (value != "on" && value != "off") reject(key, value, "on or off");
            profile = value == "on";
        } else if (key.starts_with(kProviderPrefix)) {
            providerOptions.emplace_back(key.substr(kProviderPrefix.size()), value);
        } else if (key.find('.') != std::string::npos) {
            config.emplace_back(key, value);
        } else {
            throw std::invalid_argument("there is no option '" + key +
                                        "'; use optimisation, provider, profile, threads, or a session config entry "
                                        "such as session.disable_prepacking");
        }
    }
    if (provider == "CPU" && !providerOptions.empty()) throw std::invalid_argument("the cpu provider takes no options");
}

Owned<OrtSession> openSession(const plugin::OnnxModel& model, const Settings& settings,
                              const std::string& profilePrefix) {
    OrtEnv* env = environment();
    OrtSessionOptions* options = nullptr;
    check(api().CreateSessionOptions(&options));
    const Owned<OrtSessionOptions> owned(options, api().ReleaseSessionOptions);
    check(api().SetIntraOpNumThreads(options, settings.threads));
    check(api().SetSessionGraphOptimizationLevel(options, settings.level));
    // Idle threads would otherwise spin while the reference, or another unit, works.
    check(api().AddSessionConfigEntry(options, "session.force_spinning_stop", "1"));
    for (const auto& [key, value] : settings.config)
        check(api().AddSessionConfigEntry(options, key.c_str(), value.c_str()));
    if (!profilePrefix.empty()) check(api().EnableProfiling(options, profilePrefix.c_str()));
    appendProvider(options, settings);
    OrtSession* session = nullptr;
    check(model.path != nullptr
              ? api().CreateSession(env, model.path, options, &session)
              : api().CreateSessionFromArray(env, model.bytes.data(), model.bytes.size(), options, &session));
    return {session, api().ReleaseSession};
}

}  // namespace opscope::ort
