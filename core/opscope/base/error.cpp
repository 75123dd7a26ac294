#include <new>
#include <utility>

#include <opscope/base/error.h>
#include <opscope/base/resources.h>

namespace opscope {

std::string toString(const Diagnostic& diagnostic) {
    std::string text = diagnostic.cause;
    if (!diagnostic.place.empty()) text += "\n  at: " + diagnostic.place;
    for (const std::string& note : diagnostic.notes) text += "\n  note: " + note;
    if (!diagnostic.remedy.empty()) text += "\n  try: " + diagnostic.remedy;
    return text;
}

Error::Error(Diagnostic diagnostic) : diagnostic_(std::move(diagnostic)), message_(toString(diagnostic_)) {}

const char* Error::what() const noexcept {
    return message_.c_str();
}

void fail(std::string cause, std::string remedy) {
    throw Error({.cause = std::move(cause), .remedy = std::move(remedy)});
}

Diagnostic currentDiagnostic() {
    try {
        throw;
    } catch (const Error& error) {
        return error.diagnostic();
    } catch (const std::bad_alloc&) {
        return {.cause = "out of memory" + describeAllocationCap(),
                .remedy = "use smaller inputs, or record fewer values"};
    } catch (const std::exception& error) {
        return {.cause = error.what()};
    } catch (...) {
        return {.cause = "an exception of an unknown type was thrown"};
    }
}

void rethrowAt(std::string place) {
    Diagnostic why = currentDiagnostic();
    if (why.place.empty()) why.place = std::move(place);
    throw Error(std::move(why));
}

}  // namespace opscope
