#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include <backtrace.h>
#include <cxxabi.h>
#include <dlfcn.h>

#include <opscope/ir/call_stack.h>

namespace opscope {
namespace {

std::atomic<bool> recording = false;

// Missing debug information only makes a stack shorter.
void ignoreError(void* /*data*/, const char* /*message*/, int /*code*/) {}

std::string_view fileName(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

/// "block" for the symbol of `net::block<int>(Builder&)`: the form in which a CallSite names a function.
std::string plainName(const char* symbol) {
    if (symbol == nullptr) return {};
    // A plain name such as "f" would be demangled as a type.
    const bool mangled = std::string_view(symbol).starts_with("_Z");
    char* demangled = mangled ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr) : nullptr;
    const std::string signature = demangled != nullptr ? demangled : symbol;
    std::free(demangled);

    std::string name;
    std::string word;
    int depth = 0;
    for (std::size_t i = 0; i < signature.size(); ++i) {
        const char c = signature[i];
        if (depth == 0 && word == "operator") {
            const std::size_t end = std::min(signature.find('(', i + 1), signature.size());
            name = word + signature.substr(i, end - i);
            word.clear();
            i = end - 1;
        } else if (c == '(' || c == '<' || c == '[' || c == '{') {
            if (depth++ == 0 && !word.empty()) name = word;
            word.clear();
        } else if (c == ')' || c == '>' || c == ']' || c == '}') {
            --depth;
        } else if (depth == 0 && (c == ':' || c == ' ')) {
            word.clear();
        } else if (depth == 0) {
            word += c;
        }
    }
    return name.empty() ? word : name;
}

bool inRuntimeLibrary(std::uintptr_t address) {
    Dl_info module{};
    if (dladdr(reinterpret_cast<void*>(address), &module) == 0 || module.dli_fname == nullptr) return false;
    const std::string_view name = fileName(module.dli_fname);
    return name.starts_with("libc.so") || name.starts_with("libpthread.so") || name.starts_with("libstdc++.so");
}

/// The lines that an address stands for, innermost first: several where functions were inlined.
std::vector<SourceLocation> resolve(backtrace_state* state, std::uintptr_t address) {
    std::vector<SourceLocation> lines;
    if (inRuntimeLibrary(address)) return lines;
    const auto add = [](void* data, std::uintptr_t /*address*/, const char* file, int line, const char* function) {
        if (file != nullptr && std::string_view(file).find("/include/c++/") == std::string_view::npos) {
            static_cast<std::vector<SourceLocation>*>(data)->push_back(
                {.function = plainName(function), .file = file, .line = static_cast<std::uint32_t>(line)});
        }
        return 0;
    };
    backtrace_pcinfo(state, address, add, ignoreError, &lines);
    return lines;
}

/// Innermost first. The locations live as long as the process.
std::vector<const SourceLocation*> currentStack() {
    static backtrace_state* const state = backtrace_create_state(nullptr, 1, ignoreError, nullptr);
    static std::mutex mutex;
    static std::unordered_map<std::uintptr_t, std::vector<SourceLocation>> resolved;
    if (state == nullptr) return {};

    std::vector<std::uintptr_t> addresses;
    const auto add = [](void* data, std::uintptr_t address) {
        static_cast<std::vector<std::uintptr_t>*>(data)->push_back(address);
        return 0;
    };
    backtrace_simple(state, 0, add, ignoreError, &addresses);

    const std::lock_guard lock(mutex);
    std::vector<const SourceLocation*> stack;
    for (const std::uintptr_t address : addresses) {
        const auto [entry, isNew] = resolved.try_emplace(address);
        if (isNew) entry->second = resolve(state, address);
        for (const SourceLocation& line : entry->second) stack.push_back(&line);
    }
    return stack;
}

}  // namespace

void recordCallStacks(bool enabled) {
    recording = enabled;
}

bool recordingCallStacks() {
    return recording;
}

std::vector<SourceLocation> callersOf(const CallSite& site) {
    const std::vector<const SourceLocation*> stack = currentStack();
    const std::string function = plainName(site.function);

    // The line need not be the site's own, since a call may span lines or take a context made earlier.
    // It only decides between frames of one name, such as overloads and lambdas.
    const auto distance = [&](std::size_t i) { return std::abs(std::int64_t{stack[i]->line} - site.line); };
    std::size_t own = stack.size();
    for (std::size_t i = 0; i < stack.size(); ++i) {
        if (stack[i]->function != function || fileName(stack[i]->file) != fileName(site.file)) continue;
        if (own == stack.size() || distance(i) < distance(own)) own = i;
    }

    std::vector<SourceLocation> callers;
    for (std::size_t i = stack.size(); i > own + 1; --i) {
        SourceLocation& caller = callers.emplace_back(*stack[i - 1]);
        if (caller.file == stack[own]->file) caller.file = site.file;  // One spelling for one file.
    }
    return callers;
}

}  // namespace opscope
