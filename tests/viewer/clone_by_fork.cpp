// QProcess starts a child with a clone() that shares memory, which ThreadSanitizer cannot follow. There, this forks.
#ifdef __has_feature
#if __has_feature(thread_sanitizer)

#include <cstdarg>

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

extern "C" int clone(int (*child)(void*), void* /*stack*/, int flags, void* argument, ...) noexcept {
    const pid_t pid = fork();
    if (pid == 0) _exit(child(argument));
    if (pid > 0 && (flags & CLONE_PIDFD) != 0) {
        va_list rest;
        va_start(rest, argument);
        *va_arg(rest, int*) = static_cast<int>(syscall(SYS_pidfd_open, pid, 0));
        va_end(rest);
    }
    return pid;
}

#endif
#endif
