#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace opscope {

/// An open file, read at any offset from any thread.
/// It is read, not mapped: a mapped file that an exporter truncates meanwhile would kill the process.
class InputFile {
public:
    /// Throws if the file is missing, unreadable or not a regular file.
    explicit InputFile(std::string path);
    ~InputFile();
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;

    const std::string& path() const { return path_; }
    std::uint64_t size() const { return size_; }  ///< When it was opened.

    /// Fills `out`, or throws if the range lies past the end.
    void read(std::uint64_t offset, std::span<std::byte> out) const;
    std::string readText(std::uint64_t offset, std::size_t length) const;

    /// Throws an Error that asks for a reload if the file was written to since it was opened.
    /// Call it after reading data whose position was found earlier.
    void requireUnchanged() const;

private:
    std::string path_;
    int descriptor_ = -1;
    std::uint64_t size_ = 0;
    std::int64_t modifiedNs_ = 0;
};

/// A file that appears at its path, whole, on commit(), or not at all.
class OutputFile {
public:
    explicit OutputFile(std::string path);
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    void write(std::span<const std::byte> bytes);
    void write(std::string_view text);

    /// Where the data lies until commit(), for a library that writes by path.
    const std::string& temporaryPath() const { return temporary_; }
    void commit();

private:
    std::string path_;
    std::string temporary_;
    int descriptor_ = -1;
};

/// A private folder that is removed, with its contents, on destruction.
class TemporaryFolder {
public:
    TemporaryFolder();
    ~TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    const std::string& path() const { return path_; }
    std::string file(std::string_view name) const;

private:
    std::string path_;
};

/// Writes every byte to an open descriptor, or throws naming `path`.
void writeAll(int descriptor, std::span<const std::byte> bytes, const std::string& path);

std::string readFile(const std::string& path);
void writeFile(const std::string& path, std::string_view contents);

/// The folder that holds `path`, made absolute.
std::string folderOf(const std::string& path);

/// The folder of the running program.
std::string programFolder();

}  // namespace opscope
