#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <opscope/base/file.h>

/// The framing of an .opscope file, which docs/trace-format.md describes. Private to trace/.
namespace opscope::tracefile {

inline constexpr std::string_view kMagic = "\x89OPSCOPE";

enum class RecordKind : std::uint32_t {
    Data = 1,
    GraphStart = 2,
    GraphPart = 3,
    GraphEnd = 4,
    Run = 5,
    KernelStart = 6,
    Kernel = 7,
    Observation = 8,
    Allocation = 9,
    Judgement = 10,
    Gap = 11
};

/// Throws for contents that pass their checksum and still make no sense.
[[noreturn]] void damaged(std::string_view what);

/// Throws for a file that ends before its graph does.
[[noreturn]] void graphIsCut();

/// Throws for a type or attribute that lies this deep inside others, if that is past the limit.
void requireShallow(std::size_t depth);

class RecordWriter {
public:
    using Output = std::function<void(std::span<const std::byte>)>;

    /// `offset` is the size of the file so far. At 0, the file's header is written first.
    RecordWriter(Output output, std::uint64_t offset);

    void write(RecordKind kind, std::string_view message);

    /// Writes a Data record, and returns the offset of its bytes.
    std::uint64_t writeData(std::span<const std::byte> data);

    void flush();

private:
    void writeHead(RecordKind kind, std::string_view message, std::uint64_t dataBytes);

    Output output_;
    std::uint64_t flushed_;
    std::string buffer_;
};

class RecordReader {
public:
    /// Throws unless the file is a trace, of a version that can be read.
    explicit RecordReader(const std::string& path);

    /// Moves to the next record. False at the end of the file, and at a record that is not whole.
    bool next();

    RecordKind kind() const { return kind_; }
    std::string_view message() const { return message_; }  ///< Valid until next().

    /// Where the last whole record ends.
    std::uint64_t end() const { return end_; }
    const std::shared_ptr<const InputFile>& file() const { return file_; }

private:
    std::string_view view(std::uint64_t offset, std::size_t length);

    std::shared_ptr<const InputFile> file_;
    std::uint64_t end_ = 0;
    RecordKind kind_ = RecordKind::Data;
    std::string_view message_;
    std::string window_;  // Saves a system call for each small record.
    std::uint64_t windowStart_ = 0;
};

template <class T>
void appendNumber(std::string& bytes, T number) {
    for (std::size_t i = 0; i < sizeof(T); ++i) bytes.push_back(static_cast<char>(number >> (8 * i)));
}

template <class T>
T numberAt(std::string_view bytes, std::size_t offset) {
    T number = 0;
    for (std::size_t i = 0; i < sizeof(T); ++i) number |= T{static_cast<unsigned char>(bytes[offset + i])} << (8 * i);
    return number;
}

}  // namespace opscope::tracefile
