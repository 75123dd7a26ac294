#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace opscope::ort {

struct KernelCall {
    std::string name;  ///< Of the node in the optimised graph.
    std::string op;
    std::string provider;
    std::int64_t startNs = 0;  ///< From the start of its run.
    std::int64_t durationNs = 0;
};

/// The file that a session's profiler writes. It has a name only while the session loads, so a crash leaves nothing.
class ProfileFile {
public:
    ProfileFile();
    ProfileFile(const ProfileFile&) = delete;
    ProfileFile& operator=(const ProfileFile&) = delete;
    ~ProfileFile();

    std::string prefix() const { return folder_ + "/profile"; }

    /// Call once the session has opened the file.
    void detach();

    /// Once profiling has ended: the calls of each run, without those inside control flow.
    std::vector<std::vector<KernelCall>> read() const;

private:
    std::string folder_;
    std::FILE* file_ = nullptr;
};

}  // namespace opscope::ort
