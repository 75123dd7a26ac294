#include "profile.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include <nlohmann/json.hpp>

namespace opscope::ort {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t kNsPerTick = 1000;
constexpr std::string_view kKernelSuffix = "_kernel_time";

/// Events come in the order in which they end: a body's before its Loop, and a run's kernels before the run.
class RunCollector {
public:
    void add(const Json& event) {
        const std::string name = event.value("name", "");
        const std::int64_t start = event.value("ts", std::int64_t{0}) * kNsPerTick;
        if (name == "model_run") {
            for (KernelCall& call : calls_) call.startNs -= start;
            runs.push_back(std::exchange(calls_, {}));
        }
        if (!name.ends_with(kKernelSuffix) || !event.contains("args")) return;
        const Json& details = event["args"];
        const std::string op = details.value("op_name", "");
        if (op == "If" || op == "Loop" || op == "Scan") {
            while (!calls_.empty() && calls_.back().startNs >= start) calls_.pop_back();
        }
        calls_.push_back({name.substr(0, name.size() - kKernelSuffix.size()), op, details.value("provider", ""), start,
                          event.value("dur", std::int64_t{0}) * kNsPerTick});
    }

    std::vector<std::vector<KernelCall>> runs;

private:
    std::vector<KernelCall> calls_;
};

}  // namespace

ProfileFile::ProfileFile() : folder_((std::filesystem::temp_directory_path() / "opscope-profile-XXXXXX").string()) {
    if (::mkdtemp(folder_.data()) == nullptr)
        throw std::runtime_error("cannot make a folder for the profile, " + folder_ + ": " + std::strerror(errno));
}

ProfileFile::~ProfileFile() {
    if (file_ != nullptr) std::fclose(file_);
    std::error_code ignored;
    if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

void ProfileFile::detach() {
    const std::filesystem::directory_iterator entry(folder_);
    if (entry != std::filesystem::directory_iterator()) file_ = std::fopen(entry->path().c_str(), "re");
    if (file_ == nullptr) throw std::runtime_error("the profiler made no file; use the option profile=off");
    std::filesystem::remove_all(std::exchange(folder_, {}));
}

std::vector<std::vector<KernelCall>> ProfileFile::read() const {
    RunCollector collector;
    // Each event is dropped once it is read: there can be a million.
    const auto take = [&](int depth, Json::parse_event_t step, Json& parsed) {
        if (depth != 1 || step != Json::parse_event_t::object_end) return true;
        collector.add(parsed);
        return false;
    };
    if (Json::parse(file_, take, false).is_discarded())
        throw std::runtime_error("the profile is cut short; free some temporary space, or use the option profile=off");
    return std::move(collector.runs);
}

}  // namespace opscope::ort
