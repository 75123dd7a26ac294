#pragma once

namespace opscope {

struct Repro {};

}  // namespace opscope
