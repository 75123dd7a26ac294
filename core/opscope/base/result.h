#pragma once

#include <optional>
#include <utility>

#include <opscope/base/error.h>

namespace opscope {

/// A value, or the reason that there is none. It carries failures across threads and event loops.
template <class T>
class Result {
public:
    Result() = default;
    Result(T value) : value_(std::move(value)) {}
    Result(Diagnostic error) : error_(std::move(error)) {}

    explicit operator bool() const { return value_.has_value(); }
    T& operator*() { return value_.value(); }
    const T& operator*() const { return value_.value(); }
    T* operator->() { return &value_.value(); }
    const T* operator->() const { return &value_.value(); }
    const Diagnostic& error() const { return error_; }

private:
    std::optional<T> value_;
    Diagnostic error_;
};

/// Calls `work`, turning any exception into a failed Result.
template <class Work>
auto catching(Work&& work) -> Result<decltype(work())> {
    try {
        return std::forward<Work>(work)();
    } catch (...) {
        return currentDiagnostic();
    }
}

}  // namespace opscope
