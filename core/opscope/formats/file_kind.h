#pragma once

#include <string>
#include <string_view>

#include <opscope/base/file.h>

namespace opscope {

/// The first bytes of a file, enough to tell its format.
/// Throws if it has no content of its own: it is empty, or a Git LFS pointer.
std::string readFileStart(const InputFile& file);

bool looksLikeLfsPointer(std::string_view start);
bool looksLikeZip(std::string_view start);
bool looksLikeMlirText(std::string_view start);
bool looksLikeMlirBytecode(std::string_view start);

/// What a file that starts so is, such as "a web page", for the files that people open by mistake. Else empty.
std::string_view describeForeignFile(std::string_view start);

}  // namespace opscope
