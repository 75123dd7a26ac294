#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include <opscope/base/error.h>
#include <opscope/base/hash.h>
#include <opscope/base/limits.h>
#include <opscope/trace/records.h>
#include <opscope/trace/trace_file.h>

namespace opscope::tracefile {
namespace {

constexpr std::size_t kFileHeaderBytes = 12;  // The magic and the version.
constexpr std::size_t kChecksumBytes = 8;
constexpr std::size_t kHeadBytes = 24;  // The checksum, the kind, and the sizes of the message and the data.
constexpr std::uint64_t kAlignment = 64;
constexpr std::size_t kBufferBytes = 16 << 10;
constexpr std::size_t kMostMessageBytes = std::numeric_limits<std::int32_t>::max();  // Protobuf's own limit.

std::uint64_t aligned(std::uint64_t offset) {
    return (offset + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace

void damaged(std::string_view what) {
    fail(fmt::format("the trace is damaged: {}", what), "record or copy it again");
}

void graphIsCut() {
    fail("the trace is cut short or damaged before the end of its graph", "record or copy it again");
}

void requireShallow(std::size_t depth) {
    if (depth > limits::kNesting) {
        fail(fmt::format("a type or attribute nests deeper than the limit of {}", limits::kNesting));
    }
}

RecordWriter::RecordWriter(Output output, std::uint64_t offset) : output_(std::move(output)), flushed_(offset) {
    if (offset != 0) return;
    buffer_ = kMagic;
    appendNumber(buffer_, kTraceFormatVersion);
}

void RecordWriter::writeHead(RecordKind kind, std::string_view message, std::uint64_t dataBytes) {
    if (message.size() > kMostMessageBytes) fail("a record of the trace would pass the limit of 2 GiB");
    const std::size_t start = buffer_.size();
    buffer_.append(kChecksumBytes, '\0');
    appendNumber(buffer_, static_cast<std::uint32_t>(kind));
    appendNumber(buffer_, static_cast<std::uint32_t>(message.size()));
    appendNumber(buffer_, dataBytes);
    buffer_ += message;
    std::string checksum;
    appendNumber(checksum, hashText(std::string_view(buffer_).substr(start + kChecksumBytes)));
    buffer_.replace(start, kChecksumBytes, checksum);
}

void RecordWriter::write(RecordKind kind, std::string_view message) {
    writeHead(kind, message, 0);
    if (buffer_.size() >= kBufferBytes) flush();
}

std::uint64_t RecordWriter::writeData(std::span<const std::byte> data) {
    writeHead(RecordKind::Data, {}, data.size());
    const std::uint64_t offset = aligned(flushed_ + buffer_.size());
    buffer_.resize(offset - flushed_);
    flush();
    output_(data);
    flushed_ += data.size();
    return offset;
}

void RecordWriter::flush() {
    output_(std::as_bytes(std::span(buffer_)));
    flushed_ += buffer_.size();
    buffer_.clear();
}

RecordReader::RecordReader(const std::string& path) : file_(std::make_shared<InputFile>(path)), end_(kFileHeaderBytes) {
    if (file_->size() == 0) fail("the file is empty");
    const std::string_view header = view(0, std::min<std::uint64_t>(file_->size(), kFileHeaderBytes));
    if (!kMagic.starts_with(header.substr(0, kMagic.size()))) fail("the file is not an Opscope trace");
    if (header.size() < kFileHeaderBytes) graphIsCut();
    const auto version = numberAt<std::uint32_t>(header, kMagic.size());
    if (version == 0) damaged("its format version is 0");
    if (version > kTraceFormatVersion) {
        fail(fmt::format("the trace has format version {}, and this Opscope reads up to version {}", version,
                         kTraceFormatVersion),
             "open it with a newer Opscope");
    }
}

std::string_view RecordReader::view(std::uint64_t offset, std::size_t length) {
    if (offset < windowStart_ || offset + length > windowStart_ + window_.size()) {
        window_.resize(std::min<std::uint64_t>(std::max(length, kBufferBytes), file_->size() - offset));
        windowStart_ = offset;
        file_->read(offset, std::as_writable_bytes(std::span(window_)));
    }
    return std::string_view(window_).substr(offset - windowStart_, length);
}

bool RecordReader::next() {
    const std::uint64_t size = file_->size();
    if (size - end_ < kHeadBytes) return false;
    const auto messageBytes = numberAt<std::uint32_t>(view(end_, kHeadBytes), 12);
    if (messageBytes > kMostMessageBytes || messageBytes > size - end_ - kHeadBytes) return false;
    const std::string_view record = view(end_, kHeadBytes + messageBytes);
    if (numberAt<std::uint64_t>(record, 0) != hashText(record.substr(kChecksumBytes))) return false;

    std::uint64_t end = end_ + record.size();
    if (const auto dataBytes = numberAt<std::uint64_t>(record, 16); dataBytes != 0) {
        end = aligned(end);
        if (end > size || dataBytes > size - end) return false;
        end += dataBytes;
    }
    kind_ = static_cast<RecordKind>(numberAt<std::uint32_t>(record, 8));
    message_ = record.substr(kHeadBytes);
    end_ = end;
    return true;
}

}  // namespace opscope::tracefile
