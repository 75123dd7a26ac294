#pragma once

/// Compiles a function twice, for glibc's loader to choose by the processor. The chooser cannot run under
/// ThreadSanitizer, and Clang 19 fails to emit a constructor that only a clone calls.
#if defined(__x86_64__) && __has_include(<gnu/libc-version.h>) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define OPSCOPE_ALSO_FOR_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define OPSCOPE_ALSO_FOR_AVX2
#endif
