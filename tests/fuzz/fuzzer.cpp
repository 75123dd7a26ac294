// libFuzzer's entry points. It leaves flags with two dashes alone, so one program serves every --target=NAME.
#include <cstring>

#include "mutations.h"
#include "targets.h"

namespace {

std::string_view target;

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t mostBytes);

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
    constexpr std::string_view kFlag = "--target=";
    for (int i = 1; i < *argc; ++i) {
        if (const std::string_view word = (*argv)[i]; word.starts_with(kFlag)) target = word.substr(kFlag.size());
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    opscope::fuzz::exercise(target, {data, size});
    return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t mostBytes,
                                               unsigned seed) {
    using namespace opscope::fuzz;
    const std::string_view input(reinterpret_cast<const char*>(data), size);
    const bool isMessage = target == "onnx" || (target == "tensors" && input.starts_with('\x08'));
    const unsigned tenths = target == "trace" ? 9 : isMessage ? 7 : 3;
    if (seed % 10 >= tenths) return LLVMFuzzerMutate(data, size, mostBytes);
    const std::string changed = (target == "trace" ? mutateTrace
                                 : isMessage       ? mutateMessage
                                                   : mutateNumber)(input, seed);
    if (changed == input || changed.size() > mostBytes) return LLVMFuzzerMutate(data, size, mostBytes);
    std::memcpy(data, changed.data(), changed.size());
    return changed.size();
}
