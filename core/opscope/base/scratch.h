#pragma once

#include <string>

namespace opscope {

/// A file in $TMPDIR that has no name there, so that nothing is left however the process ends.
class ScratchFile {
public:
    ScratchFile();

    /// Holds an existing file instead, which stays at path() whatever becomes of its name.
    explicit ScratchFile(const std::string& existing);
    ~ScratchFile();
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;

    /// Opens it in this process, and in a child that inherits descriptor().
    std::string path() const;
    int descriptor() const { return descriptor_; }

private:
    int descriptor_ = -1;
};

/// $TMPDIR, or /tmp.
std::string temporaryRoot();

/// Enters a file or folder in the list of those that removeUnfinished() removes, or strikes it out.
void markUnfinished(const std::string& path);
void unmarkUnfinished(const std::string& path);

/// Removes temporary folders and unfinished outputs, for a process that is about to end without unwinding.
void removeUnfinished();

}  // namespace opscope
