#pragma once

#include <string>
#include <string_view>

#include <opscope/base/file.h>
#include <opscope/base/progress.h>
#include <opscope/report/json_parts.h>
#include <opscope/report/trace_event.h>

namespace opscope::json {

/// Writes a document an element at a time, each on a line of its own. A key is a literal that needs no escaping.
class Stream {
public:
    Stream(const std::string& path, Progress* progress) : file_(path), progress_(progress) {}

    void beginObject(std::string_view key) { begin(key, '{', '}'); }
    void beginArray(std::string_view key) { begin(key, '[', ']'); }

    void end() {
        pending_ += closers_.back();
        closers_.pop_back();
        first_ = false;
    }

    void member(std::string_view key, const Json& value) {
        separate(key);
        pending_ += value.dump(-1, ' ', false, Json::error_handler_t::replace);
        if (pending_.size() < kBufferBytes) return;
        file_.write(pending_);
        pending_.clear();
        advance(progress_, "writing", 0, 0);
    }

    void element(const Json& value) { member({}, value); }

    /// An array of `make(index)` for each index below `count`.
    template <class Make>
    void table(std::string_view key, std::size_t count, const Make& make) {
        beginArray(key);
        for (std::size_t index = 0; index < count; ++index) element(make(index));
        end();
    }

    void commit() {
        file_.write(pending_ + "}\n");
        file_.commit();
    }

private:
    static constexpr std::size_t kBufferBytes = 65536;

    void begin(std::string_view key, char opener, char closer) {
        separate(key);
        pending_ += opener;
        closers_ += closer;
        first_ = true;
    }

    // Nothing may come between the first brace and the first key: readers tell the format by those bytes.
    void separate(std::string_view key) {
        if (!first_) pending_ += ",\n";
        first_ = false;
        if (!key.empty()) pending_.append("\"").append(key).append("\":");
    }

    OutputFile file_;
    Progress* progress_;
    std::string pending_ = "{";
    std::string closers_;
    bool first_ = true;
};

template <class Tag>
Json idJson(Id<Tag> id) {
    return id ? Json(id.index()) : Json();
}

template <class Tag>
Json idsJson(const std::vector<Id<Tag>>& ids) {
    return arrayOf(ids, idJson<Tag>);
}

/// The members of the key "opscope".
void writeGraphAndRun(Stream& out, const Trace& trace, const GraphTypes& types, const TraceEventOptions& options);

}  // namespace opscope::json
